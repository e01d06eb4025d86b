#include "module.h"

#include "base/utf8.h"
#include "cled/error.h"

namespace nb = nanobind;

NB_MODULE(_core, module) {
  nb::set_leak_warnings(false);  // Detectors often live as long as the interpreter.

  nb::register_exception_translator([](const std::exception_ptr& thrown, void* /*unused*/) {
    const auto raise = [](const char* name, const std::exception& error) {
      PyErr_SetString(nb::module_::import_("cled._errors").attr(name).ptr(),
                      cled::valid_utf8(error.what()).c_str());
    };
    try {
      std::rethrow_exception(thrown);
    } catch (const cled::DetectorFileError& error) {
      raise("DetectorFileError", error);
    } catch (const cled::Error& error) {
      raise("Error", error);
    }
  });

  module.attr("VERSION") = CLED_VERSION;
  cled::python::define_report(module);
  cled::python::define_detector(module);
  cled::python::define_batches(module);
  cled::python::define_stream(module);
  cled::python::define_logs(module);
  cled::python::define_learning(module);
}

#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "base/progress.h"
#include "cled/features.h"

// The extension cled._core. Its signatures are in cled/_core.pyi, and the package wraps them.
namespace cled::python {

namespace nb = nanobind;
using namespace nb::literals;

void define_report(nb::module_& module);
void define_detector(nb::module_& module);
void define_batches(nb::module_& module);
void define_stream(nb::module_& module);
void define_logs(nb::module_& module);
void define_learning(nb::module_& module);

inline std::string_view view_of(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

// Also lets Ctrl-C through.
inline Progress progress_to(const nb::callable& show) {
  return [&show](std::string_view stage, std::uint64_t done, std::uint64_t total) {
    const nb::gil_scoped_acquire held;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    show(stage, done, total);
  };
}

inline FeatureSet feature_set(bool paper) { return paper ? FeatureSet::kPaper : FeatureSet::kAll; }

}  // namespace cled::python

#include <fmt/format.h>

#include "cled/detector.h"
#include "module.h"

namespace cled::python {
namespace {

using ReasonState = std::tuple<std::string, std::size_t, std::size_t>;
using ReportState = std::tuple<bool, float, std::vector<Reason>, bool, std::size_t>;

ReasonState state_of(const Reason& reason) { return {reason.kind, reason.start, reason.end}; }

ReportState state_of(const Report& report) {
  return {report.corrupted(), report.score, report.reasons, report.strict, report.alarm_at};
}

// Pickling and comparing, by the tuple of its members.
template <typename Value>
nb::class_<Value> value_class(nb::module_& module, const char* name, const char* description) {
  nb::class_<Value> result(module, name, description);
  result.def("__getstate__", [](const Value& value) { return state_of(value); })
      .def(
          "__eq__",
          [](const Value& one, const Value& other) {
            return nb::cast(state_of(one)).equal(nb::cast(state_of(other)));
          },
          nb::is_operator());
  result.attr("__hash__") = nb::none();
  result.attr("__module__") = "cled";
  return result;
}

}  // namespace

void define_report(nb::module_& module) {
  value_class<Reason>(module, "Reason", "What looks wrong in text[start:end].")
      .def_ro("kind", &Reason::kind)
      .def_ro("start", &Reason::start)
      .def_ro("end", &Reason::end)
      .def("__setstate__",
           [](Reason* reason, const ReasonState& state) {
             const auto& [kind, start, end] = state;
             new (reason) Reason{kind, start, end};
           })
      .def("__repr__", [](const Reason& reason) {
        return fmt::format("Reason(kind='{}', start={}, end={})", reason.kind, reason.start,
                           reason.end);
      });

  value_class<Report>(module, "Report", "The verdict on one text.")
      .def_prop_ro("corrupted", [](const Report& report) { return report.corrupted(); })
      .def_ro("score", &Report::score)
      .def_prop_ro("reasons", [](const Report& report) { return report.reasons; })
      .def_ro("strict", &Report::strict)
      .def_ro("alarm_at", &Report::alarm_at)
      .def("__setstate__",
           [](Report* report, const ReportState& state) {
             const auto& [corrupted, score, reasons, strict, alarm_at] = state;
             new (report) Report{corrupted ? Verdict::kCorrupted : Verdict::kClean, score, reasons,
                                 strict, alarm_at};
           })
      .def("__bool__",
           [](const Report&) -> bool {
             throw nb::type_error("a report is neither true nor false; test its .corrupted");
           })
      .def("__repr__", [](const Report& report) {
        return fmt::format("Report(corrupted={}, score={:.2f}, reasons={})",
                           report.corrupted() ? "True" : "False", report.score,
                           nb::repr(nb::cast(report.reasons)).c_str());
      });
}

}  // namespace cled::python

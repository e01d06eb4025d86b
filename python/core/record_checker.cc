#include <fmt/core.h>

#include "arguments.h"
#include "base/utf8.h"
#include "records/line_reader.h"

namespace cled::python {
namespace {

// Lines of JSON, as `cled check` reads them.
class RecordChecker {
 public:
  RecordChecker(Detector detector, const GivenBudget& budget, const std::string& text_field,
                const std::string& prompt_field, const std::string& id_field)
      : detector_(std::move(detector)),
        sensitivity_(sensitivity_of(budget, {})),
        parser_({text_field, prompt_field, id_field}) {
    static_cast<void>(detector_.threshold(sensitivity_));
  }

  // The id and the report, or nothing for a blank line.
  std::optional<std::tuple<std::optional<std::string>, Report>> check(const nb::bytes& given) {
    const std::string_view line = without_byte_order_mark(view_of(given));
    if (given.size() > records::kMaxLineBytes)
      throw Error(fmt::format("the line is past the limit of {} MiB; split the text",
                              records::kMaxLineBytes >> 20));
    if (line.find_first_not_of(" \t\r\n") == std::string_view::npos) return std::nullopt;
    records::Record record;
    parser_.parse(line, record);
    return std::tuple(
        record.id.is_name() ? std::optional(valid_utf8(record.id.text)) : std::nullopt,
        detector_.check(record.text, {sensitivity_, record.prompt, record.channel}, record.ending));
  }

 private:
  Detector detector_;
  Sensitivity sensitivity_;
  records::RecordParser parser_;
};

}  // namespace

void define_record_checker(nb::module_& module) {
  nb::class_<RecordChecker>(module, "RecordChecker")
      .def(nb::init<Detector, const GivenBudget&, const std::string&, const std::string&,
                    const std::string&>(),
           "detector"_a, "budget"_a.none(), "text_field"_a, "prompt_field"_a, "id_field"_a)
      .def("check", &RecordChecker::check);
  module.attr("MAX_LINE_BYTES") = records::kMaxLineBytes;
}

}  // namespace cled::python

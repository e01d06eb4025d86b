#include "arguments.h"
#include "base/files.h"
#include "base/utf8.h"
#include "judge/whole.h"
#include "logs/exchange.h"
#include "logs/files.h"
#include "logs/times.h"
#include "report/survey.h"

namespace cled::python {
namespace {

// A function that C++ may copy and drop without the GIL.
std::shared_ptr<nb::object> shared(nb::object function) {
  return {new nb::object(std::move(function)), [](nb::object* held) {
            const nb::gil_scoped_acquire acquired;
            delete held;
          }};
}

std::function<void(const std::string&)> taking_messages(nb::object function) {
  return [function = shared(std::move(function))](const std::string& message) {
    const nb::gil_scoped_acquire acquired;
    (*function)(valid_utf8(message));
  };
}

nb::bytes bytes_of(std::string_view text) { return nb::bytes(text.data(), text.size()); }

// `open(name)` gives None, or a function like a file's read().
auto opening_with(nb::object function) {
  return [open = shared(std::move(function))](const std::string& name) -> records::ReadBytes {
    const nb::gil_scoped_acquire acquired;
    nb::object opened = (*open)(bytes_of(name));
    if (opened.is_none()) return nullptr;
    return [read = shared(std::move(opened))](std::span<char> room) {
      const nb::gil_scoped_acquire again;
      return view_of(nb::cast<nb::bytes>((*read)(room.size()))).copy(room.data(), room.size());
    };
  };
}

// The layout follows the fields.
void make_source(logs::Source* source, const nb::list& files,
                 const std::vector<std::string>& fields, nb::object open, nb::object on_note,
                 bool as_records, bool listed, std::size_t first_line, std::size_t share,
                 std::size_t shares) {
  new (source) logs::Source{.files = {},
                            .others = as_records ? logs::Others::kRecords : logs::Others::kGuess,
                            .on_note = taking_messages(std::move(on_note)),
                            .open = opening_with(std::move(open)),
                            .listed = listed,
                            .first_line = first_line,
                            .share = {share, shares}};
  for (const nb::handle file : files)
    source->files.emplace_back(view_of(nb::cast<nb::bytes>(file)));
  for (std::size_t i = 0; i < source->fields.size(); ++i) source->fields.at(i) = fields.at(i);
  source->layout = fields.back();
}

std::optional<std::string> name_or_none(std::string_view name) {
  return name.empty() ? std::nullopt : std::optional(valid_utf8(name));
}

// With indices of the text's characters in the place of offsets.
Report in_characters(Report report, std::string_view text) {
  const auto index_of = [text](std::size_t offset) -> std::size_t {
    return std::ranges::count_if(valid_utf8(text.substr(0, offset)), std::not_fn(is_continuation));
  };
  for (Reason& reason : report.reasons)
    reason = {reason.kind, index_of(reason.start), index_of(reason.end)};
  return report;
}

// The verdicts of `cled check`, some at a time.
class Scan {
 public:
  using Name = std::optional<std::string>;
  using Verdict = std::tuple<std::string, std::size_t, Name, std::size_t, std::string_view, Name,
                             Name, std::optional<double>, std::string, Report>;

  // Without the text, offsets are bytes.
  Scan(const logs::Source& source, Detector detector, const GivenBudget& budget,
       GivenThreshold threshold, bool with_text, nb::object on_error)
      : detector_(std::move(detector)),
        sensitivity_(sensitivity_of(budget, threshold)),
        with_text_(with_text),
        reading_(source, taking_messages(std::move(on_error))) {
    static_cast<void>(detector_.threshold(sensitivity_));
  }

  // False after the last.
  bool advance(nb::list into) {
    std::vector<Verdict> all;
    const auto map = [this](const logs::Row& row, std::vector<Verdict>& some) {
      for (const records::Record& record : row.records) some.push_back(verdict_of(record));
    };
    auto collect = [&all](std::vector<Verdict> some) {
      std::ranges::move(some, std::back_inserter(all));
    };
    const bool more = [&] {
      const nb::gil_scoped_release released;
      return reading_.advance(logs::batches_of<std::vector<Verdict>>(map, collect));
    }();
    for (Verdict& verdict : all) into.append(std::move(verdict));
    return more;
  }

 private:
  [[nodiscard]] Verdict verdict_of(const records::Record& record) const {
    Report report = judge::report_on(record, detector_, sensitivity_);
    return {valid_utf8(record.place.file),
            std::max<std::size_t>(record.place.number, 1),
            record.id ? Name(valid_utf8(record.id->text)) : std::nullopt,
            std::max<std::size_t>(record.turn, 1),
            name_in(kChannelNames, record.channel),
            name_or_none(record.model),
            name_or_none(record.replica),
            logs::seconds_of(record.time),
            with_text_ ? valid_utf8(record.text) : "",
            with_text_ ? in_characters(std::move(report), record.text) : std::move(report)};
  }

  Detector detector_;
  Sensitivity sensitivity_;
  bool with_text_;
  logs::Reader reading_;
};

using Dropped = std::vector<std::tuple<std::size_t, std::vector<std::string>>>;

// The rows that `cled check --drop` would drop, each by its number from 1, with the reasons.
Dropped rows_to_drop(const logs::Source& source, const Detector& detector,
                     const GivenBudget& budget, GivenThreshold threshold) {
  const Sensitivity sensitivity = sensitivity_of(budget, threshold);
  static_cast<void>(detector.threshold(sensitivity));
  const nb::gil_scoped_release released;
  const auto map = [&](const logs::Row& row, Dropped& some) {
    std::vector<std::string> kinds;
    if (row.failed) kinds.emplace_back("no_answer");
    for (const auto& texts : {row.repeated, row.records})
      for (const records::Record& text : texts)
        for (const Reason& reason : judge::report_on(text, detector, sensitivity).reasons)
          if (std::ranges::count(kinds, reason.kind) == 0) kinds.push_back(reason.kind);
    if (!kinds.empty()) some.emplace_back(row.number, std::move(kinds));
  };
  Dropped all;
  std::string last_error;
  const logs::Totals totals = logs::stream_rows<Dropped>(
      source, map, [&all](Dropped some) { std::ranges::move(some, std::back_inserter(all)); },
      [&last_error](const std::string& message) { last_error = message; });
  if (!totals.is_whole) throw Error(last_error);
  return all;
}

using JudgedText = std::tuple<std::string_view, std::string, Report>;

// Of a row with a "request" and its "response": each text, whether the request failed, and whether
// running it twice would do something twice. None if it holds no reply.
std::optional<std::tuple<std::vector<JudgedText>, bool, bool>> check_reply(
    const Detector& detector, std::string_view row, const GivenBudget& budget,
    GivenThreshold threshold) {
  const Sensitivity sensitivity = sensitivity_of(budget, threshold);
  const nb::gil_scoped_release released;
  const records::JsonDocument document(row);
  const records::Json reply = document.root()["response"];
  logs::Answers answers;
  const wire::Question& question =
      logs::question_of(document.root()["request"], answers, {}, reply);
  if (reply.is_string()) {
    logs::add_plain_output(question, reply.text(), {}, answers);
  } else if (!logs::add_output(question, reply, {}, answers)) {
    return std::nullopt;
  }
  std::vector<JudgedText> texts;
  texts.reserve(answers.records.size());
  for (const records::Record& text : answers.records)
    texts.emplace_back(name_in(kChannelNames, text.channel), valid_utf8(text.text),
                       in_characters(judge::report_on(text, detector, sensitivity), text.text));
  return std::tuple(std::move(texts), !answers.failed.empty(), question.has_effects);
}

// Gives the numbers as JSON.
std::string write_report(const logs::Source& source, const std::optional<nb::bytes>& out,
                         const Detector& detector, const std::string& detector_name,
                         const GivenBudget& budget, bool with_text, nb::object on_error,
                         const nb::callable& show) {
  report::Options options{detector_name, {}, with_text};
  if (budget) options.budget = std::get<Budget>(sensitivity_of(budget, {}));
  const std::optional<std::string> file =
      out ? std::optional(std::string(view_of(*out))) : std::nullopt;
  const logs::OnError report_error = taking_messages(std::move(on_error));
  const nb::gil_scoped_release released;
  if (file) {
    logs::refuse_to_replace_input(*file, source);
    static_cast<void>(AtomicFile(*file));  // A bad path should fail before the long part.
  }
  const report::Summary summary =
      report::survey(source, detector, options, report_error, progress_to(show));
  if (file) write_file(*file, report::as_html(summary));
  return report::as_json(summary);
}

}  // namespace

void define_logs(nb::module_& module) {
  nb::class_<logs::Source>(module, "Source")
      .def("__init__", make_source, "files"_a, "fields"_a, "open"_a, "on_note"_a,
           "as_records"_a = false, "listed"_a = false, "first_line"_a = 1, "share"_a = 0,
           "shares"_a = 1);
  nb::class_<Scan>(module, "Scan")
      .def(nb::init<const logs::Source&, Detector, const GivenBudget&, GivenThreshold, bool,
                    nb::object>(),
           "source"_a, "detector"_a, "budget"_a.none(), "threshold"_a.none(), "with_text"_a,
           "on_error"_a)
      .def("advance", &Scan::advance);
  module.def("write_report", write_report, "source"_a, "out"_a.none(), "detector"_a,
             "detector_name"_a, "budget"_a.none(), "with_text"_a, "on_error"_a, "progress"_a);
  module.def("rows_to_drop", rows_to_drop, "source"_a, "detector"_a, "budget"_a.none(),
             "threshold"_a.none());
  module.def("check_reply", check_reply, "detector"_a, "row"_a, "budget"_a.none(),
             "threshold"_a.none());
  module.def("is_named_as_log", [](const nb::bytes& file) {
    const logs::Named name = logs::named(view_of(file));
    return name != logs::Named::kNothing && name != logs::Named::kProse;
  });
  module.def("is_named_as_columns", [](const nb::bytes& file) {
    return logs::named(view_of(file)) == logs::Named::kColumns;
  });
  module.attr("FIELD_NAMES") = std::vector(logs::kFieldNames.begin(), logs::kFieldNames.end());
}

}  // namespace cled::python

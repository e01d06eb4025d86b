#include <fmt/format.h>

#include <iterator>

#include "base/percent.h"
#include "base/utf8.h"
#include "cli/common/console.h"
#include "cli/guard/commands.h"
#include "cli/guard/options.h"
#include "records/report_json.h"

namespace cled::cli {
namespace {

struct CheckArguments {
  records::Source source;
  std::string detector;
  Sensitivity sensitivity;
  bool json = false;
};

struct Checked {
  std::string lines;
  std::size_t texts = 0;
  std::size_t corrupted = 0;
};

// The first reason's span, after a little of what leads up to it.
std::string excerpt(std::string_view text, const Report& report, bool colour) {
  constexpr std::size_t kCharacters = 48;
  constexpr std::size_t kContextBytes = 16;
  if (!report.corrupted()) return printable(text, kCharacters);
  const Reason& reason = report.reasons.front();
  std::size_t from = reason.start - std::min(reason.start, kContextBytes);
  while (from < reason.start && is_continuation(text[from])) ++from;
  const std::string_view bad = text.substr(reason.start, reason.end - reason.start);
  const bool whole = bad.size() == text.size();
  const auto [open, close] = colour  ? std::pair("\x1b[7m", "\x1b[0m")
                             : whole ? std::pair("", "")
                                     : std::pair("[[", "]]");
  return fmt::format(
      "{}{}{}{}{}{}", from > 0 ? "\u2026" : "", printable(text.substr(from, reason.start - from)),
      open, printable(bad, kCharacters), close, printable(text.substr(reason.end), kContextBytes));
}

void append_line(std::string& out, const records::Record& record, const Report& report,
                 bool colour) {
  std::string verdict = fmt::format("{:<9}", records::verdict_name(report.corrupted()));
  if (colour)
    verdict = fmt::format("\x1b[{}m{}\x1b[0m", report.corrupted() ? "1;31" : "32", verdict);
  fmt::format_to(std::back_inserter(out), "{} {:.2f}  {}  {}\"{}\"\n", verdict, report.score,
                 printable(record.name(), 256),
                 report.corrupted() ? report.reasons.front().kind + ": " : "",
                 excerpt(record.text, report, colour));
}

std::string summary(const Checked& total, std::size_t errors, const Detector& detector,
                    const CheckArguments& options) {
  const auto plural = [](std::size_t count) { return count == 1 ? "" : "s"; };
  std::string text =
      fmt::format("{} text{}: {} clean, {} corrupted", total.texts, plural(total.texts),
                  total.texts - total.corrupted, total.corrupted);
  if (errors > 0) text += fmt::format("; {} error{}", errors, plural(errors));
  text += fmt::format(" (detector {}, ", options.detector);
  if (!std::holds_alternative<Threshold>(options.sensitivity)) {
    const auto* budget = std::get_if<Budget>(&options.sensitivity);
    text += fmt::format("budget {}, ",
                        percent((budget != nullptr ? *budget : detector.default_budget()).share));
  }
  return text + fmt::format("threshold {:.2f})", detector.threshold(options.sensitivity));
}

int run(const CheckArguments& options) {
  const Detector detector(open_detector(options.detector));
  static_cast<void>(detector.threshold(options.sensitivity));  // Refuse once, not for every text.
  const bool colour = output_has_colour();
  Checked total;
  std::size_t errors = 0;
  records::stream<Checked>(
      options.source,
      [&](const records::Record& record, Checked& checked) {
        const Report report = detector.check(
            record.text, {options.sensitivity, record.prompt, record.channel}, record.ending);
        if (options.json) {
          records::append_report(checked.lines, record.name_as_json(), report);
          checked.lines += '\n';
        } else {
          append_line(checked.lines, record, report, colour);
        }
        ++checked.texts;
        checked.corrupted += report.corrupted() ? 1 : 0;
      },
      [&](const Checked& checked) {
        print(checked.lines);
        total.texts += checked.texts;
        total.corrupted += checked.corrupted;
      },
      [&](const std::string& message) {
        print_error(message);
        ++errors;
      });
  if (!options.json) print_note(summary(total, errors, detector, options));
  if (errors > 0) return kExitError;
  return total.corrupted > 0 ? 1 : 0;
}

}  // namespace

Action define_check(CLI::App& command) {
  command.description("Say of each text whether it is clean or corrupted");
  command.footer(R"(Exit status: 0 all clean, 1 something corrupted, 2 an error.

Examples:
  echo "It is is is is is is is is is is is is" | cled check
  cled check answers.jsonl.gz --budget 1% --json
  cled check --lines translations.txt
  tail -f log | cled check --jsonl --text-field /response/choices/0/message/content)");
  auto options = std::make_shared<CheckArguments>();
  add_source_options(command, options->source);
  add_detector_option(command, options->detector);
  add_sensitivity_options(command, options->sensitivity);
  command.add_flag("--json", options->json, "Print one JSON object a text");
  return [options] { return run(*options); };
}

}  // namespace cled::cli

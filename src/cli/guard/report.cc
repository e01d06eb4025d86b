#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/files.h"
#include "base/percent.h"
#include "cli/common/console.h"
#include "cli/guard/commands.h"
#include "cli/guard/options.h"
#include "logs/files.h"
#include "report/survey.h"
#include "report/words.h"

namespace cled::cli {
namespace {

struct ReportArguments {
  logs::Source source;
  report::Options report;
  serving::AuditorSettings auditor;
  std::vector<std::string> ignored;
  std::string out;
  bool json = false;
};

std::string in_words(const report::Summary& summary) {
  std::string text;
  for (const report::Statement& one : report::statements_of(summary))
    text += fmt::format("{}\n  {}\n", printable(one.headline), printable(one.evidence));
  if (text.empty()) text += printable(report::all_clear(summary)) + '\n';
  text += fmt::format("{}: {} flagged ({}), with a budget of {}",
                      report::counted(summary.answers.total, "answer"),
                      report::grouped(summary.answers.flagged),
                      report::share_text(summary.answers.share()), percent(summary.budget));
  if (summary.failed_requests > 0)
    text += "; " + report::counted(summary.failed_requests, "failed request");
  return text + ".\n";
}

// The mark runs from the first unlikely token over those that follow closely.
report::Verified verified_by(const serving::Audit& audit) {
  constexpr std::size_t kCloseBytes = 40;
  report::Verified verified{audit.verdict != serving::Audit::Verdict::kUnchecked, {}};
  for (const auto& [start, end] : audit.spans) {
    if (!verified.reason)
      verified.reason = Reason{std::string(serving::kUnlikelyTokens), start, end};
    if (start <= verified.reason->end + kCloseBytes)
      verified.reason->end = std::max(verified.reason->end, end);
  }
  return verified;
}

void tell_of_verification(report::Summary& summary) {
  const report::Count& verified = summary.verified;
  std::string& counts = summary.caveats.emplace_back(
      fmt::format("Of {} scored again, {} failed.", report::counted(verified.total, "answer"),
                  report::grouped(verified.flagged)));
  if (summary.unverified > 0) {
    counts += fmt::format(" Another {} could not be scored; `cled verify` says why.",
                          report::grouped(summary.unverified));
  }
  if (std::string advice = serving::advice_on(verified.total - verified.flagged, verified.flagged);
      !advice.empty())
    summary.caveats.push_back(std::move(advice));
}

int run(ReportArguments options) {
  constexpr std::size_t kErrorsToShow = 20;
  if (!options.out.empty()) {
    logs::refuse_to_replace_input(options.out, options.source);
    static_cast<void>(AtomicFile(options.out));  // A bad path should fail before the long part.
  }
  std::optional<serving::Auditor> auditor;
  const Progress progress = progress_display();
  std::size_t verified = 0;
  if (!options.auditor.url.empty()) {
    auditor.emplace(options.auditor);
    options.report.verify = [&](std::span<const records::Record> texts) {
      return [&, audit = auditor->submit(texts).share()] {
        progress("answers verified", verified++, 0);
        return verified_by(audit.get());
      };
    };
  }
  std::size_t errors = 0;
  report::Summary summary = report::survey(
      options.source, open_detector(options.report.detector_name, options.ignored), options.report,
      [&errors](const std::string& message) {
        if (++errors <= kErrorsToShow) print_error(message);
      },
      auditor ? ignore_progress : progress);
  if (auditor) tell_of_verification(summary);
  if (!options.ignored.empty())
    summary.caveats.push_back(
        fmt::format("Counted as normal: {}.", fmt::join(options.ignored, ", ")));
  if (errors > kErrorsToShow)
    print_error(
        fmt::format("and {} more errors, which `cled check` lists", errors - kErrorsToShow));
  if (summary.answers.total == 0 && summary.failed_requests == 0) {
    if (errors == 0) throw Error("the input holds no answers; name a log");
    return kExitError;
  }
  for (const std::string& caveat : summary.caveats) print_note(caveat);
  if (!options.out.empty()) write_file(options.out, report::as_html(summary));
  if (options.json) {
    print(report::as_json(summary) + '\n');
  } else {
    print(in_words(summary) + (options.out.empty()
                                   ? "For the whole report, pass --out report.html.\n"
                                   : fmt::format("Wrote {}.\n", printable(options.out))));
  }
  return errors > 0 ? kExitError : 0;
}

}  // namespace

Action define_report(CLI::App& command) {
  command.description("Say which replica or model in a log went wrong, and since when");
  command.footer(R"(Examples:
  cled report logs/ --out report.html
  cled report answers.csv --replica-field host --time-field sent --no-text --out report.html
  cled report requests.jsonl --against http://localhost:8000 --out report.html
  cled report litellm.jsonl.gz --json)");
  auto options = std::make_shared<ReportArguments>();
  options->source.others = logs::Others::kRowsIfAny;
  add_source_options(command, options->source);
  command
      .add_option("--step-field", options->source.fields[logs::Field::kStep],
                  "A number, such as a training step, to go by in place of time")
      ->option_text("POINTER")
      ->excludes("--time-field");
  command.add_option("--out", options->out, "The page to write: one file, which works offline")
      ->option_text("FILE");
  add_detector_option(command, options->report.detector_name);
  add_ignore_option(command, options->ignored);
  add_budget_option(command, [options](Budget budget) { options->report.budget = budget; });
  command.add_flag_callback(
      "--no-text", [options] { options->report.with_text = false; },
      "Leave all prompts and answers out");
  add_auditor_options(command, options->auditor);
  command.add_flag("--json", options->json, "Print the numbers as JSON");
  return [options] { return run(*options); };
}

}  // namespace cled::cli

#include <fmt/format.h>

#include <array>
#include <csignal>

#include "base/names.h"
#include "cli/common/console.h"
#include "cli/guard/commands.h"
#include "cli/guard/options.h"
#include "cli/guard/reporting.h"

namespace cled::cli {
namespace {

using serving::Audit;

struct VerifyArguments {
  logs::Source source;
  serving::AuditorSettings auditor;
  bool json = false;
};

struct Submitted {
  std::string name;
  records::JsonMembers origin;
  std::future<Audit> audit;
};

volatile std::sig_atomic_t is_stopped = 0;

// While it lives, a signal leaves time to print what has been found.
class GentleStop {
 public:
  GentleStop() {
    for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, [](int) { is_stopped = 1; });
  }
  GentleStop(const GentleStop&) = delete;
  ~GentleStop() {
    for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, SIG_DFL);
  }
};

records::JsonMembers origin_of(const records::Record& record) {
  const auto unless_empty = [](std::string_view text) {
    return text.empty() ? "" : records::json_string(text);
  };
  return {{"id", record.name_as_json()},
          {"turn", record.turn > 0 ? records::json_count(record.turn) : ""},
          {"model", unless_empty(record.model)},
          {"replica", unless_empty(record.replica)}};
}

std::string json_line(records::JsonMembers members, const Audit& audit) {
  using records::json_count;
  using records::json_string;
  std::vector<std::string> spans;
  spans.reserve(audit.spans.size());
  for (const auto& [start, end] : audit.spans)
    spans.push_back(records::json_array({json_count(start), json_count(end)}));
  members.insert(members.end(),
                 {{"verdict", json_string(name_in(Audit::kVerdictNames, audit.verdict))},
                  {"byte", audit.accuses() ? json_count(audit.spans.front().first) : "null"},
                  {"reason", audit.why.empty() ? "null" : json_string(audit.why)},
                  {"spans", records::json_array(spans)},
                  {"basis", audit.basis.empty() ? "null" : json_string(audit.basis)},
                  {"tokens", json_count(audit.tokens)},
                  {"scored", json_count(audit.scored)}});
  return records::json_object(members) + '\n';
}

std::string text_line(const std::string& name, const Audit& audit) {
  std::string words = audit.why;
  if (audit.accuses()) words = fmt::format("at byte {}, {}", audit.spans.front().first, words);
  if (audit.verdict == Audit::Verdict::kClean)
    words = fmt::format("{}{} tokens, by their {}",
                        audit.scored < audit.tokens ? fmt::format("{} of ", audit.scored) : "",
                        audit.tokens, audit.basis);
  return fmt::format("{:<9}  {}  {}\n", name_in(Audit::kVerdictNames, audit.verdict), name,
                     printable(words));
}

int run_verify(const VerifyArguments& options) {
  serving::Auditor auditor(options.auditor);
  const auto submit = [&auditor](const logs::Row& row, std::vector<Submitted>& batch) {
    for (std::size_t at = 0; at < row.records.size();) {
      const auto texts = logs::answer_at(row.records, at);
      records::Record answer = texts.front();
      answer.channel = Channel::kContent;  // The label is for all of its texts.
      batch.push_back({label_of(answer), origin_of(answer), auditor.submit(texts)});
      at += texts.size();
    }
  };
  std::array<std::size_t, 3> counts{};
  const auto& [clean, corrupted, unchecked] = counts;
  const Progress progress = output_is_terminal() ? ignore_progress : progress_display();
  const auto collect = [&](std::vector<Submitted> batch) {
    const GentleStop stop;
    for (Submitted& one : batch) {
      const auto is_ready = [&one] {
        return one.audit.wait_for(std::chrono::milliseconds(is_stopped != 0 ? 0 : 50)) ==
               std::future_status::ready;
      };
      while (!is_ready() && is_stopped == 0) {
      }
      if (!is_ready()) continue;
      const Audit audit = one.audit.get();
      print(options.json ? json_line(std::move(one.origin), audit) : text_line(one.name, audit));
      ++counts[static_cast<std::size_t>(audit.verdict)];
      progress("answers verified", counts[0] + counts[1] + counts[2], 0);
    }
    if (is_stopped != 0) throw Error("stopped; all that had been verified has been printed");
  };
  const logs::Totals totals =
      logs::stream_rows<std::vector<Submitted>>(options.source, submit, collect, print_error);
  const std::size_t answers = clean + corrupted + unchecked;
  print_note(fmt::format("{} answer{}: {} clean, {} corrupted, {} unchecked", answers,
                         answers == 1 ? "" : "s", clean, corrupted, unchecked));
  if (totals.failed_requests > 0)
    print_note(
        fmt::format("Failed requests, which have no answer to verify: {}", totals.failed_requests));
  if (const std::string advice = serving::advice_on(clean, corrupted); !advice.empty())
    print_note(advice);
  if (totals.errors > 0) return kExitError;
  return corrupted > 0 ? 1 : 0;
}

}  // namespace

Action define_verify(CLI::App& command) {
  command.description("Score each answer again on a healthy model, to find the fluent faults");
  command.footer(R"(Exit status: 0 nothing corrupted, 1 something corrupted, 2 an error.

Examples:
  cled verify requests.jsonl --against http://localhost:8000
  cled verify answers.csv --against http://localhost:8080 --temperature 0 --json)");
  auto options = std::make_shared<VerifyArguments>();
  options->source.others = logs::Others::kRowsIfAny;
  add_source_options(command, options->source);
  add_auditor_options(command, options->auditor)->required();
  command.add_flag("--json", options->json, "Print one JSON object an answer");
  return [options] { return run_verify(*options); };
}

}  // namespace cled::cli

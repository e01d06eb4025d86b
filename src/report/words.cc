#include "report/words.h"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <cmath>

#include "base/percent.h"

namespace cled::report {
namespace {

constexpr std::pair<std::string_view, KindWords> kKindWords[] = {
    {"empty", {"a text with no words", "the weights and the cache, for NaN"}},
    {"hidden_tokens", {"more tokens than bytes", "the weights and the cache, for NaN"}},
    {"repetition", {"a loop, a run or doubled words", "the model, the cache and the sampler"}},
    {"white_space", {"a long run of white space", "the sampler and any grammar constraint"}},
    {"leaked_tokens",
     {"special tokens in the text", "the chat template, stop tokens and tokeniser"}},
    {"leaked_markup", {"reasoning tags or call syntax", "the reasoning and tool parsers"}},
    {"invented_turn", {"a turn written for the user", "the chat template and stop tokens"}},
    {"broken_encoding", {"mojibake or invalid bytes", "how the stream is cut and decoded"}},
    {"broken_json", {"JSON that does not parse", "the tool parser"}},
    {"foreign_script", {"words in a stray script", "quantisation and the sampler"}},
    {"malformed_words", {"misspelt or run-together words", "the tokeniser, and lost chunks"}},
    {"altered_identifier", {"an identifier of the prompt, changed", "the cache and quantisation"}},
    {"mangled_arguments", {"arguments that overlap or lose a value", "the tool parser"}},
    {"symbol_noise", {"a jumble of marks", "the weights and kernels"}},
    {"incoherent", {"a jumble of words", "the weights and kernels"}},
    {"unrelated", {"a text that shares little with its prompt", "the cache"}},
    {"unlikely_tokens",
     {"tokens that a healthy model would not write", "the weights, the cache and the settings"}},
    {"leaked_call", {"call syntax in the content", "the tool parser"}},
    {"unknown_tool", {"a call to a tool that was not offered", "the tool parser and the template"}},
    {"missing_argument", {"a call that lacks an argument", "the tool parser and any grammar"}},
    {"server_nan", {"a NaN that the server reported", "the weights and the cache"}},
    {"server_repetition", {"a loop that the server ended", "the model, the cache and the sampler"}},
    {"server_abort", {"an answer that the server gave up", "the server's own log"}},
    {"server_unfinished", {"an answer that the server never finished", "the server's own log"}},
    {"server_unparsable",
     {"an answer that the server could not parse", "the weights and the server's parsers"}},
    {"echo", {"the prompt again", "the chat template"}},
    {"cut_off", {"an answer that stops dead", "the stop tokens, and for NaN"}},
};

std::string moment_text(const Moment& moment, const Summary& summary) {
  return moment.time != kNoTime ? time_text(moment.time, summary) : moment.place;
}

std::string subject_of(const Finding& finding) {
  if (finding.is_of_replica) {
    return finding.model.empty() ? fmt::format("Replica {}", finding.replica)
                                 : fmt::format("Replica {} of {}", finding.replica, finding.model);
  }
  if (finding.model.empty())
    return finding.replica.empty() ? "The model" : fmt::format("Replica {}", finding.replica);
  return finding.replica.empty() ? fmt::format("Model {}", finding.model)
                                 : fmt::format("Model {} on {}", finding.model, finding.replica);
}

std::string headline(const Finding& finding, const Summary& summary) {
  const std::string subject = subject_of(finding);
  if (finding.sign == Finding::Sign::kOverBudget)
    return subject + " is flagged far more often than the budget allows.";
  const std::string_view does =
      finding.sign == Finding::Sign::kScores ? "suspicious answers" : "corrupted answers";
  const std::string from = finding.from_the_start ? "its first answers in the log"
                                                  : "about " + moment_text(finding.began, summary);
  if (finding.ended) {
    return fmt::format("{} gave {} from {} until about {}.", subject, does, from,
                       moment_text(*finding.ended, summary));
  }
  return fmt::format("{} has given {} since {}.", subject, does, from);
}

std::string evidence(const Finding& finding, double budget) {
  const bool throughout = finding.sign == Finding::Sign::kOverBudget;
  std::string text =
      fmt::format("{} of its {} {}were flagged ({}), against ", grouped(finding.during.flagged),
                  counted(finding.during.total, "answer"), throughout ? "" : "in that time ",
                  share_text(finding.during.share()));
  if (finding.peers.total > 0) {
    text += fmt::format("{} for the other {} and ", share_text(finding.peers.share()),
                        finding.is_of_replica ? "replicas" : "models");
  }
  if (!throughout && !finding.from_the_start)
    text += fmt::format("{} before, with ", share_text(finding.before.share()));
  text += fmt::format("a budget of {}.", percent(budget));
  if (finding.sign == Finding::Sign::kScores)
    text += " What stands out is how many of its answers have a high score.";
  if (!finding.kind.empty()) {
    const KindWords words = words_for(finding.kind);
    text += fmt::format(" The commonest flag is {}: {}. Look at {}.", finding.kind, words.is,
                        words.look_at);
  }
  return text;
}

}  // namespace

std::pair<double, double> Count::interval() const {
  if (total == 0) return {0, 1};
  constexpr double kZ = 1.959964;
  const auto n = static_cast<double>(total);
  const double middle = (static_cast<double>(flagged) + kZ * kZ / 2) / (n + kZ * kZ);
  const double half = kZ * std::sqrt(n * share() * (1 - share()) + kZ * kZ / 4) / (n + kZ * kZ);
  return {flagged == 0 ? 0 : middle - half, flagged == total ? 1 : middle + half};
}

std::string grouped(std::uint64_t count) { return fmt::format("{}", fmt::group_digits(count)); }

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", grouped(count), noun, count == 1 ? "" : "s");
}

std::string share_text(double share) {
  if (share > 0 && share < 0.00005) return "<0.01%";
  return fmt::format("{:.{}f}%", share * 100,
                     share == 0 || share >= 0.0995 ? 0
                     : share >= 0.00995            ? 1
                                                   : 2);
}

std::string time_text(double time, const Summary& summary) {
  if (!summary.step_field.empty()) return fmt::format("{} {}", summary.step_field, time);
  return fmt::format("{:%F %T} UTC", fmt::gmtime(static_cast<std::time_t>(time)));
}

Statement statement_of(const Finding& finding, const Summary& summary) {
  return {headline(finding, summary), evidence(finding, summary.budget)};
}

Statement statement_of(const Outage& outage) {
  return {fmt::format("Replica {} fails far more requests than others.", outage.replica),
          fmt::format("{} of its {} failed ({}), against {} for the sound replicas. Look "
                      "at the errors in the log.",
                      grouped(outage.requests.flagged), counted(outage.requests.total, "request"),
                      share_text(outage.requests.share()), share_text(outage.peers.share()))};
}

std::vector<Statement> statements_of(const Summary& summary) {
  std::vector<Statement> all;
  all.reserve(summary.findings.size() + summary.outages.size());
  for (const Finding& finding : summary.findings) all.push_back(statement_of(finding, summary));
  for (const Outage& outage : summary.outages) all.push_back(statement_of(outage));
  return all;
}

std::string all_clear(const Summary& summary) {
  constexpr std::uint64_t kFewAnswers = 100;
  if (summary.answers.total >= kFewAnswers) return "No replica or model stands out.";
  std::string text =
      "No replica or model stands out, though so few answers can show only a grave fault.";
  if (summary.replicas.size() < 2) return text;
  if (const Group& first = summary.replicas.front();
      !first.name.empty() && 2 * first.count.flagged > summary.answers.flagged) {
    text += fmt::format(" Most flags are on {}, for {} of its {}.", first.name,
                        grouped(first.count.flagged), counted(first.count.total, "answer"));
  }
  return text;
}

KindWords words_for(std::string_view kind) {
  for (const auto& [name, words] : kKindWords)
    if (name == kind) return words;
  return {"unlike healthy text", "the answers themselves"};
}

}  // namespace cled::report

#include "proxy/server/account.h"

#include <fmt/core.h>

#include <cmath>
#include <random>

#include "base/names.h"
#include "proxy/telemetry/record_file.h"
#include "records/report_json.h"

namespace cled::proxy {
namespace {

using PlacedText = std::pair<const Answer::Place, Answer::Text>;

const PlacedText* first_flagged_text(const Attempt& attempt) {
  for (const PlacedText& text : attempt.answer().texts())
    if (text.second.flagged()) return &text;
  return nullptr;
}

void count_attempt(State& state, const Account& account, const Attempt& attempt, int number) {
  const std::string& upstream = state.names[attempt.upstream()];
  const auto count = [&](Count counter, const char* label, std::string_view value) {
    state.metrics.add(
        counter, {{"upstream", upstream}, {"model", attempt.model()}, {label, std::string(value)}});
  };
  const std::string_view result = name_in(kResultNames, account.result);
  if (number == 1) count(Count::kRequests, "outcome", result);
  if (attempt.lost_in_part()) state.metrics.add(Count::kGuardFailures, {{"upstream", upstream}});
  if (attempt.judged()) count(Count::kAnswers, "verdict", records::verdict_name(attempt.flagged()));
  if (!attempt.flagged()) return;

  count(Count::kFlags, "kind", flag_kind(attempt));
  if (number == 1 && account.second != nullptr)
    state.metrics.add(Count::kReruns, {{"upstream", upstream}, {"model", attempt.model()}});
  if (number == 1 && account.second == nullptr)
    count(Count::kRerunsSkipped, "reason", account.no_rerun_because);
  const PlacedText* text = first_flagged_text(attempt);
  const Answer::Place place = text != nullptr ? text->first : Answer::Place();
  const Report& report = *attempt.answer().texts().at(place).report;
  state.log.warn("flagged", {{"upstream", upstream},
                             {"model", attempt.model()},
                             {"route", account.job.format.path_end},
                             {"attempt", static_cast<double>(number)},
                             {"kind", flag_kind(attempt)},
                             {"part", name_in(kPartNames, place.part)},
                             {"choice", static_cast<double>(place.choice)},
                             {"score", std::round(report.score * 1e3) / 1e3},
                             {"alarm_at", static_cast<double>(report.alarm_at)},
                             {"outcome", result}});
}

// Whether a re-run elsewhere gave the very answer that was taken for a fixed output.
bool is_stock_after_all(const Attempt& first, const Attempt& second) {
  const Answer::Text* before = first.answer().plain_content();
  const Answer::Text* after = second.readable() ? second.answer().plain_content() : nullptr;
  return first.is_fixed_output() && second.upstream() != first.upstream() && before != nullptr &&
         after != nullptr &&
         after->kept.starts_with(before->kept.substr(0, FixedOutputs::kOpeningBytes));
}

void write_records(State& state, const Account& account, bool confirmed) {
  const bool paired = confirmed && state.pairs && first_flagged_text(account.first) != nullptr;
  if (!paired && !account.job.sampled) return;
  std::random_device chance;
  const std::string id = fmt::format("{:08x}{:08x}", chance(), chance());
  const auto line = [&](const Attempt& attempt, const PlacedText& text, std::optional<bool> label) {
    return record_line({id, state.names[attempt.upstream()], &attempt == &account.first ? 1 : 2},
                       account.job.question, text.first, text.second, label);
  };
  // First answers, flagged or not: without its false alarms a sample would set thresholds too low.
  for (const PlacedText& text : account.first.answer().texts())
    if (account.job.sampled && !text.second.blank) state.sample->add(line(account.first, text, {}));
  if (!paired) return;

  const PlacedText& bad = *first_flagged_text(account.first);
  const auto& again = account.second->answer().texts();
  const auto good = again.find(bad.first);
  if (good != again.end() && !good->second.blank)
    state.pairs->add(line(account.first, bad, true) + line(*account.second, *good, false));
}

}  // namespace

std::string_view flag_kind(const Attempt& attempt) {
  const PlacedText* text = first_flagged_text(attempt);
  if (text == nullptr) return "fixed_output";
  return text->second.report->reasons.front().kind;
}

void settle(State& state, const Account& account) {
  const Attempt& first = account.first;
  count_attempt(state, account, first, 1);
  if (account.second != nullptr) count_attempt(state, account, *account.second, 2);
  if (!first.judged()) return;

  const bool stock = account.second != nullptr && is_stock_after_all(first, *account.second);
  if (stock) state.fixed_outputs.excuse(first.answer().plain_content()->kept);
  const bool confirmed =
      account.second != nullptr && account.result == Result::kCorrected && !stock;
  auto finding = first.flagged() ? Health::Finding::kFlagged : Health::Finding::kClean;
  if (confirmed && account.second->upstream() != first.upstream())
    finding = Health::Finding::kCleanElsewhere;
  state.health.record(first.upstream(), finding, state.budgets.share_of(account.job.sensitivity),
                      Clock::now());
  write_records(state, account, confirmed);
}

}  // namespace cled::proxy

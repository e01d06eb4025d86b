#include "proxy/server/account.h"

#include <fmt/core.h>

#include <cmath>
#include <random>

#include "base/names.h"
#include "proxy/telemetry/record_file.h"
#include "records/report_json.h"

namespace cled::proxy {
namespace {

void count_attempt(State& state, const Account& account, const Attempt& attempt, int number) {
  const std::string& upstream = attempt.source()->name;
  const auto count = [&](Count counter, const char* label, std::string_view value) {
    state.metrics.add(
        counter, {{"upstream", upstream}, {"model", attempt.model()}, {label, std::string(value)}});
  };
  const std::string_view result = name_in(kResultNames, account.result);
  if (number == 1) count(Count::kRequests, "outcome", result);
  if (attempt.lost_in_part()) state.metrics.add(Count::kGuardFailures, {{"upstream", upstream}});
  if (attempt.judged()) count(Count::kAnswers, "verdict", records::verdict_name(attempt.flagged()));
  if (attempt.judged() && attempt.readable()) {
    for (const auto& [place, text] : attempt.answer().texts())
      if (!text.blank || text.flag)
        state.metrics.observe_score(upstream, place.channel(), text.score);
  }
  if (number == 1 && account.second != nullptr)
    state.metrics.add(Count::kReruns, {{"upstream", upstream}, {"model", attempt.model()}});
  const Flag* flag = attempt.flag();
  if (flag == nullptr) return;

  count(Count::kFlags, "kind", flag->kind);
  if (number == 1 && account.second == nullptr)
    count(Count::kRerunsSkipped, "reason", account.no_rerun_because);
  const Text* text = attempt.flagged_text();
  const Place place = text != nullptr ? text->place : Place();
  const float score = text != nullptr && flag->by_words ? text->score : 1;
  state.log.warn("flagged", account.job.ids,
                 {{"upstream", upstream},
                  {"model", attempt.model()},
                  {"route", account.job.format.path_end},
                  {"attempt", static_cast<double>(number)},
                  {"kind", flag->kind},
                  {"part", name_in(kPartNames, place.part)},
                  {"choice", static_cast<double>(place.choice)},
                  {"score", std::round(score * 1e3) / 1e3},
                  {"alarm_at", static_cast<double>(flag->to)},
                  {"outcome", result}});
}

// Whether a re-run elsewhere gave the very answer that was taken for a fixed output.
bool is_stock_after_all(const Attempt& first, const Attempt& second) {
  if (!first.is_fixed_output() || !second.readable()) return false;
  const Text* before = first.answer().plain_content();
  const Text* after = second.answer().plain_content();
  return second.source() != first.source() && before != nullptr && after != nullptr &&
         after->kept.starts_with(before->kept.substr(0, FixedOutputs::kOpeningBytes));
}

// Servers leave the counts out of most streams.
std::size_t tokens_of(const Question& question, const Answer& answer) {
  constexpr std::size_t kBytesOfAToken = 4;
  return answer.usage.prompt.value_or(question.prompts.front().size() / kBytesOfAToken) +
         answer.usage.answer.value_or(answer.bytes() / kBytesOfAToken);
}

void tell_the_pool(const Account& account, bool repaired, bool stock) {
  const Job& job = account.job;
  const Attempt& first = account.first;
  Outcome outcome{.flagged = (first.flagged() || first.broke_down()) && !stock,
                  .prompt = job.sender.topic,
                  .client = job.sender.client};
  if (account.second != nullptr && account.second->source() != first.source()) {
    if (repaired) outcome.rerun = Outcome::Rerun::kCleanElsewhere;
    if (account.second->flagged()) outcome.rerun = Outcome::Rerun::kFlaggedElsewhere;
  }
  if (first.readable()) {
    if (is_plain_name(job.question.model)) outcome.model = job.question.model;
    outcome.tokens = tokens_of(job.question, first.answer());
    for (const auto& [place, text] : first.answer().texts())
      outcome.score = std::max(outcome.score, text.score);
    if (const Text* content = first.answer().plain_content();
        content != nullptr && first.is_fixed_output() && !stock)
      outcome.fixed_output = std::string_view(content->kept).substr(0, FixedOutputs::kOpeningBytes);
  }
  job.pool().health.record(*first.source(), outcome, Clock::now());
  if (!outcome.flagged && first.source()->is_peer() && !job.question.prompt_is_partial &&
      job.question.cache_salt.empty() && job.mode != Mode::kObserve)
    job.pool().samples.offer(job.question.model, job.question.prompts.front());
}

void write_records(State& state, const Account& account, bool confirmed) {
  const Text* bad = account.first.flagged_text();
  // What the form or the server gave away may read well, and would teach a detector nothing.
  const bool paired = confirmed && state.pairs && bad != nullptr && account.first.flag()->by_words;
  if (!account.first.readable() || (!paired && !account.job.sampled)) return;
  std::random_device chance;
  const std::string id = fmt::format("{:08x}{:08x}", chance(), chance());
  const auto line = [&](const Attempt& attempt, const Text& text, std::optional<bool> label) {
    return record_line({id, attempt.source()->name, &attempt == &account.first ? 1 : 2},
                       account.job.question, text, label);
  };
  // First answers, flagged or not: without its false alarms a sample would set thresholds too low.
  for (const auto& [place, text] : account.first.answer().texts())
    if (account.job.sampled && !text.blank) state.sample->add(line(account.first, text, {}));
  if (!paired) return;

  const auto& again = account.second->answer().texts();
  const auto good = again.find(bad->place);
  if (good != again.end() && !good->second.blank)
    state.pairs->add(line(account.first, *bad, true) + line(*account.second, good->second, false));
}

}  // namespace

void report_refusal(State& state, const Job& job, const Attempt& attempt) {
  state.log.warn("upstream_refused", job.ids,
                 {{"upstream", attempt.source()->name},
                  {"status", static_cast<double>(attempt.head().status)}});
}

void settle(State& state, const Account& account) {
  const Attempt& first = account.first;
  count_attempt(state, account, first, 1);
  if (account.second != nullptr) count_attempt(state, account, *account.second, 2);
  if (account.second != nullptr && first.head().status >= 300)
    report_refusal(state, account.job, first);
  const bool repaired = account.second != nullptr && (account.result == Result::kCorrected ||
                                                      account.result == Result::kResumed);
  if (repaired || account.result == Result::kClean) {
    const Attempt& good = repaired ? *account.second : first;
    account.job.pool().routing.note_wait(account.job.question.streamed, good.wait());
  }
  if (!first.judged() && !(repaired && first.broke_down())) return;

  const bool stock = account.second != nullptr && is_stock_after_all(first, *account.second);
  if (stock) state.fixed_outputs.excuse(first.answer().plain_content()->kept);
  const bool confirmed = repaired && !stock;
  tell_the_pool(account, confirmed, stock);
  write_records(state, account, confirmed);
}

}  // namespace cled::proxy

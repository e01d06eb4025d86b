#include "proxy/account.h"

#include <fmt/core.h>

#include <cmath>
#include <random>

#include "base/names.h"
#include "proxy/record_file.h"
#include "records/report_json.h"

namespace cled::serving {
namespace {

void count_attempt(Session& session, const ClientRequest& request, const Account& account,
                   int number) {
  State& state = session.state;
  const Attempt& attempt = number == 1 ? *account.first : *account.second;
  const std::string& upstream = attempt.source->name;
  const std::string model = state.metrics.model_label(request.question.model, attempt.served());
  if (attempt.served()) state.metrics.prepare(upstream, model);
  const auto count = [&](Count counter, const char* label, std::string_view value) {
    state.metrics.add(counter,
                      {{"upstream", upstream}, {"model", model}, {label, std::string(value)}});
  };
  const std::string_view result = name_in(kOutcomeNames, account.outcome);
  if (number == 1) count(Count::kRequests, "outcome", result);
  if (attempt.lost_in_part()) state.metrics.add(Count::kGuardFailures, {{"upstream", upstream}});
  if (attempt.judged()) count(Count::kAnswers, "verdict", records::verdict_name(attempt.flagged()));
  if (attempt.judged() && attempt.readable()) {
    for (const auto& [place, text] : attempt.answer().texts())
      if (!text.blank || text.flag)
        state.metrics.observe_score(upstream, place.channel(), text.score);
  }
  if (number == 1 && account.second != nullptr)
    state.metrics.add(Count::kReruns, {{"upstream", upstream}, {"model", model}});
  const judge::Flag* flag = attempt.flag();
  if (flag == nullptr) return;

  count(Count::kFlags, "kind", flag->kind);
  if (number == 1 && account.second == nullptr)
    count(Count::kRerunsSkipped, "reason", account.no_rerun_because);
  const judge::Text* text = attempt.flagged_text();
  const judge::Place place = text != nullptr ? text->place : judge::Place();
  const float score = text != nullptr && flag->by_words ? text->score : 1;
  state.log.warn("flagged", session.ids,
                 {{"upstream", upstream},
                  {"model", model},
                  {"route", request.format.path_end},
                  {"attempt", static_cast<double>(number)},
                  {"kind", flag->kind},
                  {"part", name_in(kPartNames, place.part)},
                  {"choice", static_cast<double>(place.choice)},
                  {"score", std::round(score * 1e3) / 1e3},
                  {"alarm_at", static_cast<double>(flag->to)},
                  {"outcome", result}});
}

void write_records(State& state, const ClientRequest& request, const Account& account) {
  const Attempt& first = *account.first;
  const judge::Text* bad = first.flagged_text();
  thread_local std::mt19937_64 chance(std::random_device{}());
  const bool sampled =
      state.sample && std::bernoulli_distribution(state.settings.sample_share)(chance);
  // What the form or the server gave away may read well, and would teach a detector nothing.
  const bool paired = state.pairs && account.repaired() && bad != nullptr && first.flag()->by_words;
  if (!first.readable() || !first.judged() || (!paired && !sampled)) return;
  const std::string id = fmt::format("{:016x}", chance());
  const auto line = [&](const Attempt& attempt, const judge::Text& text,
                        std::optional<bool> label) {
    return record_line({id, attempt.source->name, &attempt == &first ? 1 : 2}, request.question,
                       text, label);
  };
  // First answers, flagged or not: without its false alarms a sample would set thresholds too low.
  for (const auto& [place, text] : first.answer().texts())
    if (sampled && !text.blank) state.sample->add(line(first, text, {}));
  if (!paired) return;

  const auto& again = account.second->answer().texts();
  const auto good = again.find(bad->place);
  if (good != again.end() && !good->second.blank)
    state.pairs->add(line(first, *bad, true) + line(*account.second, good->second, false));
}

}  // namespace

void report(Session& session, const Incident& incident) {
  State& state = session.state;
  const std::string& name = incident.upstream->name;
  if (incident.status != 0)
    return state.log.warn("upstream_refused", session.ids,
                          {{"upstream", name}, {"status", static_cast<double>(incident.status)}});
  if (!incident.failure)
    return state.log.warn("upstream_stalled", session.ids, {{"upstream", name}});
  const std::string code(problem_of(*incident.failure).code);
  if (code == "overloaded") state.metrics.add(Count::kRefused, {{"code", code}});
  if (!incident.failure->is_the_servers()) return;
  state.metrics.add(Count::kUpstreamErrors, {{"upstream", name}, {"cause", code}});
  state.log.warn(code, session.ids, {{"upstream", name}, {"problem", incident.failure->message}});
}

void report(Session& session, const ClientRequest& request, const Account& account) {
  count_attempt(session, request, account, 1);
  if (account.second != nullptr) count_attempt(session, request, account, 2);
  if (account.held)
    session.state.metrics.observe_hold(std::chrono::duration<double>(*account.held).count());
  write_records(session.state, request, account);
}

}  // namespace cled::serving

#include "fleet/checker.h"

#include <fmt/core.h>

#include <algorithm>

namespace cled::serving {
namespace {

using namespace std::chrono_literals;
using Role = Replica::Role;

constexpr Duration kProbePatience = 15s;
constexpr Duration kSilence = 2s;  // After it, a replica gets a health check.
constexpr Duration kRetestPause = 5s;
constexpr Duration kExaminationPause = 1min;
// Of the tokens of real traffic, beyond what the timer sends.
constexpr double kShareForGlances = 0.005;
constexpr double kShareForReplays = 0.003;
constexpr double kGlanceTokens = 60;
// An alarm brings a glance forward, as long as no more than so many are owed.
constexpr double kGlancesOnCredit = 10;

}  // namespace

std::string_view failure_of_health_check(const Reply& reply) {
  if (reply.head.status == 503) return "it answered 503";
  const bool is_silent = reply.failure && reply.failure->cause <= CallFailure::Cause::kTimeout;
  return is_silent ? std::string_view(reply.failure->message) : std::string_view();
}

void Checker::follow(const PoolSettings& settings) {
  settings_ = settings;
  for (Schedule& schedule : schedules_) {
    schedule.probe = {};
    schedule.host->latest.reset();
    schedule.next_probe = schedule.next_tick = schedule.next_examination = {};
  }
}

void Checker::take_news() {
  const Time now = dispatcher_.now();
  health_.forget_silent(now);
  const bool is_first = hosts_.empty();
  std::list<Schedule> known = std::exchange(schedules_, {});
  hosts_.clear();
  for (Health::Status& status : health_.statuses()) {
    const Replica& replica = *status.replica;
    const auto target = [&] {
      return replica.target(dispatcher_, kProbePatience, settings_.replica_header);
    };
    const auto old = std::ranges::find_if(known, [&replica](const Schedule& one) {
      const Replica& before = one.host->replica();
      return before.name == replica.name && before.upstream.url == replica.upstream.url &&
             before.role == replica.role;
    });
    if (old == known.end()) {
      schedules_.push_back({std::make_shared<Host>(status, Prober(target(), checking_))});
      // A balancer names its replicas only as traffic comes.
      if (replica.role == Role::kBehind ? now > begun_ + 1min : !is_first)
        schedules_.back().host->restarts_when_approved.reset();
    } else {
      schedules_.splice(schedules_.end(), known, old);
    }
    Host& host = *hosts_.emplace_back(schedules_.back().host);
    if (host.status.replica != status.replica) {
      host.prober.target.upstream = target().upstream;
      host.has_listed = false;
    }
    const std::size_t served =
        status.traffic.tokens - std::min(status.traffic.tokens, host.status.traffic.tokens);
    schedules_.back().glances.earn(kShareForGlances, served);
    replays_.earn(kShareForReplays, served);
    host.status = std::move(status);
    if (const Target& asked = host.prober.target;
        asked.requests != host.status.probing.probes ||
        asked.tokens != host.status.probing.probe_tokens) {
      health_.update(replica, [&asked](Health::Probing& probing) {
        probing.probes = asked.requests;
        probing.probe_tokens = asked.tokens;
      });
    }
  }
}

Job<> Checker::check_health(Schedule& schedule) {
  Host& host = *schedule.host;
  const Time heard_before = host.replica().last_heard;
  Job<Reply> call = survey_.list_models(host, 2 * kSilence);
  const Reply reply = co_await call;
  schedule.last_health_check = dispatcher_.now();
  if (const std::string_view why = failure_of_health_check(reply); !why.empty()) {
    const bool is_slow = reply.failure && reply.failure->cause == CallFailure::Cause::kTimeout;
    if (!is_slow || host.replica().last_heard.load() == heard_before)
      health_.note_failure(host.replica(), !is_slow, why, dispatcher_.now());
    co_return;
  }
  if (!host.replica().down || dispatcher_.now() < host.status.down.rests_until) co_return;
  // A restart is when a wrong setting or a wrong file comes in, so it is probed before it serves.
  if (settings_.has_timer() && host.replica().role == Role::kMember) {
    schedule.probe = {};
    host.prober.forget_refusals();
    host.is_returning = true;
    host.hangs = false;
    Job<> renewal = survey_.renew(host);
    co_await renewal;
    host.is_returning = false;
    if (host.hangs) co_return;
  }
  health_.note_success(host.replica(), dispatcher_.now());
}

void Checker::start_health_check(Schedule& schedule) {
  const Host& host = *schedule.host;
  const Replica& replica = host.replica();
  const Time now = dispatcher_.now();
  if (schedule.health_check.running()) return;
  const bool is_due = replica.down
                          ? now >= host.status.down.rests_until
                          : settings_.has_timer() && replica.role == Role::kMember &&
                                host.has_tried && now >= replica.last_heard.load() + kSilence;
  if (is_due && now >= schedule.last_health_check + (replica.down ? 500ms : kSilence))
    schedule.health_check = check_health(schedule);
}

Job<> Checker::take_fingerprint(Schedule& schedule) {
  Host& host = *schedule.host;
  Job<> renewal = survey_.renew(host);
  co_await renewal;
  schedule.next_tick = dispatcher_.now() + settings_.probe_interval();
  // One that refuses probes will hardly take them a second later.
  const Duration pause = host.refuses_probes ? 30s : 1s;
  if (!host.latest)
    schedule.next_probe = dispatcher_.now() + std::min(pause, settings_.probe_interval());
}

Job<> Checker::glance(Schedule& schedule, bool is_paid) {
  const Target& target = schedule.host->prober.target;
  const std::size_t before = target.tokens;
  schedule.alarms_seen = schedule.host->status.traffic.alarms;
  Job<> job = survey_.glance(*schedule.host, ++schedule.turn);
  co_await job;
  // The timer's own glances pay off what alarms have borrowed.
  if (is_paid) {
    schedule.glances.spend(
        std::max(kGlanceTokens / 2, static_cast<double>(target.tokens - before)));
  } else if (!schedule.glances.covers(0)) {
    schedule.glances.spend(-kGlanceTokens);
  }
}

bool Checker::can_compare(const Host& host) const {
  return host.is_comparable() && (settings_.has_timer() || settings_.baseline ||
                                  std::ranges::count_if(hosts_, &Host::is_comparable) > 1);
}

// A suspect: first by its fingerprint, and then by long answers, where alone some faults show.
Job<> Checker::examine(Host& host) {
  const Hosts others = hosts_;
  std::vector<Job<>> renewals;
  for (const auto& one : others) {
    const bool is_needed = one.get() == &host || (!settings_.has_timer() && !one->replica().sick);
    if (is_needed && can_compare(*one)) renewals.push_back(survey_.renew(*one));
  }
  for (Job<>& renewal : renewals) co_await renewal;
  Job<bool> introduction = survey_.introduce(host);
  co_await introduction;
  if (host.replica().sick) co_return;

  const Health::Status status = host.status;
  Job<std::optional<bool>> essays = survey_.writes_badly(host, 3, status.traffic);
  if (co_await essays != true) co_return;
  // If a peer does no better, it is the model.
  const auto peer = std::ranges::find_if(others, [&](const auto& one) {
    return one.get() != &host && one->is_comparable() && !one->status.has_bad_answers() &&
           !one->replica().sick;
  });
  if (peer != others.end()) {
    essays = survey_.writes_badly(**peer, 2, status.traffic);
    if (co_await essays == true) co_return;
  }
  health_.eject(host.replica(), Sign::kAnswers,
                status.suspicions.front() + ", and so went its answers to plain prompts",
                dispatcher_.now());
}

Job<bool> Checker::is_fit(Schedule& schedule) {
  Host& host = *schedule.host;
  const Health::Status status = host.status;
  Job<bool> step = survey_.introduce(host);
  co_await step;
  if (can_compare(host)) {
    Job<> renewal = survey_.renew(host);
    co_await renewal;
    if (!host.assessed || host.assessed == Assessment::Kind::kOutlier ||
        (host.assessed == Assessment::Kind::kUndecided && status.sick_by != Sign::kAnswers))
      co_return false;
  }
  if (status.sick_by == Sign::kOpenings) {
    step = survey_.openings_still_differ(host);
    if (co_await step) co_return false;
  }
  if (status.sick_by == Sign::kChecks) {
    std::vector<const Check*> failed;
    for (const auto& [check, result] : schedule.results)
      if (result.verdict == CheckResult::Verdict::kFailed) failed.push_back(check);
    Job<> checks = run_checks(schedule, failed);
    co_await checks;
    for (const Check* check : failed)
      if (schedule.results.at(check).verdict == CheckResult::Verdict::kFailed) co_return false;
  }
  Job<std::optional<bool>> essays = survey_.writes_badly(host, 2, status.traffic);
  co_return co_await essays == false;
}

// One that cannot be probed returns after its rest, and a relapse makes the next rest longer.
Job<> Checker::retest(Schedule& schedule) {
  Host& host = *schedule.host;
  bool returns = !settings_.sends_probes;
  if (!returns) {
    Job<bool> test = is_fit(schedule);
    returns = co_await test;
    returns |= host.refuses_probes;
  }
  schedule.next_examination = returns ? Time() : dispatcher_.now() + kRetestPause;
  if (returns) health_.restore(host.replica(), dispatcher_.now());
}

void Checker::start_probe(Schedule& schedule) {
  Host& host = *schedule.host;
  const Time now = dispatcher_.now();
  if (schedule.probe.running() || host.replica().down) return;
  if (!host.replica().sick && !host.status.has_bad_answers()) schedule.next_examination = {};
  if (host.replica().sick) {
    // An examination may have set a later time.
    schedule.next_examination = std::min(schedule.next_examination, now + kRetestPause);
    if (now >= std::max(host.status.sick.rests_until, schedule.next_examination)) {
      schedule.probe = retest(schedule);
      return;
    }
  } else if (host.status.has_bad_answers() && settings_.sends_probes &&
             now >= schedule.next_examination) {
    schedule.next_examination = now + kExaminationPause;
    schedule.probe = examine(host);
    return;
  }
  if (!settings_.has_timer() || !host.is_comparable()) return;
  if (host.has_tried && host.prober.target.model.empty()) {
    survey_.choose_model(host);
    if (!host.prober.target.model.empty()) schedule.next_probe = {};
  }
  if (now < schedule.next_probe) return;
  const bool has_alarm = host.status.traffic.alarms > schedule.alarms_seen;
  if (!host.latest) {
    schedule.probe = take_fingerprint(schedule);
  } else if (now >= schedule.next_tick) {
    schedule.next_tick = now + settings_.probe_interval();
    schedule.probe = glance(schedule, false);
  } else if (!host.replica().sick &&
             schedule.glances.covers((has_alarm ? -kGlancesOnCredit : 1) * kGlanceTokens)) {
    schedule.next_probe = now + 100ms;
    schedule.probe = glance(schedule, true);
  }
}

// A fault that all replicas have is the deployment's, and taking some out would cure nothing.
Job<> Checker::run_checks(Schedule& schedule, std::vector<const Check*> checks) {
  Job<bool> introduction = survey_.introduce(*schedule.host);
  if (!co_await introduction) co_return;
  for (const Check* check : checks) {
    Job<CheckResult> job = check->run(schedule.host->prober, {settings_.tolerance});
    CheckResult result = co_await job;
    if (result.verdict != CheckResult::Verdict::kError)
      schedule.results.insert_or_assign(check, std::move(result));
  }
  for (const Schedule& one : schedules_) {
    std::string why;
    for (const auto& [check, result] : one.results) {
      if (result.verdict != CheckResult::Verdict::kFailed) continue;
      why = fmt::format("it fails the check \"{}\": {}", check->name, result.words);
      const auto passes = [failed = check](const Schedule& other) {
        return other.results.contains(failed) &&
               other.results.at(failed).verdict == CheckResult::Verdict::kPassed;
      };
      if (std::ranges::any_of(schedules_, passes))
        health_.eject(one.host->replica(), Sign::kChecks, why, dispatcher_.now());
    }
    health_.suspect(one.host->replica(), Sign::kChecks, why);
  }
}

std::uint64_t Checker::tokens_spent() const {
  std::uint64_t tokens = 0;
  for (const auto& host : hosts_) tokens += host->prober.target.tokens;
  return tokens;
}

// Traffic pays for them afterwards.
Job<> Checker::compare_openings(bool thorough) {
  const std::uint64_t before = tokens_spent();
  Job<> job = survey_.compare_openings(pool_->samples.held(), thorough);
  co_await job;
  replays_.spend(static_cast<double>(std::max(before, tokens_spent()) - before));
  next_replay_ = dispatcher_.now() + 1s;
}

void Checker::start_openings() {
  const Time now = dispatcher_.now();
  if (openings_.running() || !settings_.has_timer() ||
      std::ranges::count_if(hosts_, &Host::is_approved) < 3)
    return;
  const auto has_drifted = [this](const auto& host) { return survey_.has_drifted(*host); };
  if (now >= next_closer_look_) {
    if (std::ranges::any_of(hosts_, has_drifted)) {
      next_closer_look_ = now + 10min;
      openings_ = compare_openings(true);
      return;
    }
    next_closer_look_ = now + 200ms;
  }
  const bool verifies = settings_.verifies_all || pool_->verifier.share(settings_) > 0;
  if (verifies || settings_.observes || !replays_.covers(0) || now < next_replay_) return;
  pool_->samples.want_one_for(
      (*std::ranges::find_if(hosts_, &Host::is_approved))->prober.target.model);
  if (pool_->samples.held().size() >= 2) openings_ = compare_openings(false);
}

void Checker::tick() {
  constexpr std::size_t kVerificationsAtOnce = 4;
  take_news();
  for (Schedule& schedule : schedules_) {
    start_health_check(schedule);
    start_probe(schedule);
    const Host& host = *schedule.host;
    if (settings_.checks.empty() || schedule.checks.running() || !host.is_comparable() ||
        host.replica().sick || dispatcher_.now() < schedule.next_checks)
      continue;
    schedule.next_checks = dispatcher_.now() + PoolSettings::seconds(settings_.check_seconds);
    schedule.checks = run_checks(schedule, settings_.checks);
  }
  start_openings();
  std::erase_if(verifications_, [](const Job<>& job) { return !job.running(); });
  while (verifications_.size() < kVerificationsAtOnce) {
    std::optional<Verifier::Delivered> answer = pool_->verifier.take();
    if (!answer) break;
    verifications_.push_back(pool_->verifier.verify(dispatcher_, settings_, std::move(*answer)));
  }
}

}  // namespace cled::serving

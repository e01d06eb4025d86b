#include "fleet/health.h"

#include <fmt/core.h>

#include <algorithm>

namespace cled::serving {
namespace {

using namespace std::chrono_literals;
using Role = Replica::Role;

constexpr int kFailuresInARow = 3;
constexpr std::size_t kStreak = 6;
constexpr std::size_t kLatest = 8;  // Of the re-runs, and of the votes.

// Each relapse makes it four times as long, until the replica has served for the longest rest.
void begin_rest(Health::Ejection& ejection, Duration first, Duration longest, Time now) {
  constexpr int kMostRelapses = 5;
  const bool relapsed = ejection.ended != Time() && now < ejection.ended + longest;
  ejection.relapses = relapsed ? std::min(ejection.relapses + 1, kMostRelapses) : 0;
  ejection.rests_until = now + std::min(longest, first * (1 << 2 * ejection.relapses));
}

std::string words_for(const health::Finding& finding) {
  const std::string what = finding.sign == health::Finding::Sign::kFlags
                               ? "were flagged"
                               : fmt::format("scored {:.2g} or more", finding.least_score);
  return fmt::format("{} of its last {} answers {}, against {:.1f}% {}", finding.bad,
                     finding.answers, what, 100 * finding.expected_share,
                     finding.against_peers ? "at its peers" : "before");
}

// Different probes may only be new weights, unless its answers are bad too.
bool only_differs(const Health::Status& status) {
  return status.sick_by == Sign::kProbes && !status.has_bad_answers() && status.probing.distance;
}

}  // namespace

Condition Health::Status::condition() const {
  if (replica->down || replica->sick) return replica->down ? Condition::kDown : Condition::kSick;
  return why().empty() ? Condition::kHealthy : Condition::kSuspect;
}

std::string_view Health::Status::why() const {
  if (replica->down || replica->sick) return replica->down ? down.why : sick.why;
  for (const std::string& suspicion : suspicions)
    if (!suspicion.empty()) return suspicion;
  return {};
}

void Health::with(const Replica& replica, const std::function<void(Record&)>& work) {
  const std::lock_guard lock(mutex_);
  for (Record& record : records_)
    if (record.replica.get() == &replica) return work(record);
}

Health::Record& Health::add(ReplicaPtr replica) {
  Record record;
  record.replica = std::move(replica);
  std::set<std::size_t> taken;
  for (const Record& other : records_) taken.insert(other.slot);
  while (taken.contains(record.slot)) ++record.slot;
  monitor_.forget(record.slot);
  return records_.emplace_back(std::move(record));
}

void Health::set_replicas(const PoolSettings& settings, const std::vector<Upstream>& members,
                          Time now) {
  const std::lock_guard lock(mutex_);
  Replicas wanted;
  const auto want = [&](const Upstream& upstream, Role role) {
    const auto old = std::ranges::find_if(records_, [&](const Record& record) {
      const Replica& replica = *record.replica;
      return replica.role == role && replica.name == upstream.name() &&
             replica.upstream.url == upstream.url && replica.upstream.model == upstream.model;
    });
    const bool is_new = old == records_.end();
    Record& record = is_new ? add(std::make_shared<Replica>(upstream, role)) : *old;
    record.probing.awaited =
        (is_new || record.probing.awaited) && role == Role::kMember && settings.has_timer();
    // A new key is no cure.
    if (const Replica& before = *record.replica; before.upstream != upstream) {
      auto renewed = std::make_shared<Replica>(upstream, role);
      renewed->down = before.down.load();
      renewed->sick = before.sick.load();
      renewed->out = before.out.load();
      renewed->left_service = before.left_service.load();
      record.replica = std::move(renewed);
    }
    wanted.push_back(record.replica);
  };
  const bool has_balancer = !settings.replica_header.empty();
  for (const Upstream& member : members)
    want(member, has_balancer ? Role::kBalancer : Role::kMember);
  for (const Upstream& fallback : settings.fallbacks) want(fallback, Role::kFallback);
  const bool same_balancer =
      has_balancer && !upstreams_->empty() && upstreams_->front() == wanted.front();
  std::erase_if(records_, [&](const Record& record) {
    if (record.replica->role == Role::kBehind) return !same_balancer;
    return std::ranges::count(wanted, record.replica) == 0;
  });
  upstreams_ = std::make_shared<Replicas>(std::move(wanted));
  take_out(now);
}

std::shared_ptr<const Replicas> Health::upstreams() const {
  const std::lock_guard lock(mutex_);
  return upstreams_;
}

Replicas Health::peers() const {
  const std::lock_guard lock(mutex_);
  Replicas peers;
  for (const Record& record : records_)
    if (record.replica->is_peer()) peers.push_back(record.replica);
  return peers;
}

Replicas Health::usable() const {
  const std::lock_guard lock(mutex_);
  const bool has_peers = std::ranges::count(*upstreams_, Role::kMember, &Replica::role) > 1;
  Replicas usable;
  for (const Record& record : records_) {
    const Replica& replica = *record.replica;
    if (replica.role != Role::kBehind && !replica.down && !record.probing.awaited &&
        (!replica.sick || (has_peers && only_differs(record))))
      usable.push_back(record.replica);
  }
  return usable;
}

std::vector<Health::Status> Health::statuses() const {
  const std::lock_guard lock(mutex_);
  return {records_.begin(), records_.end()};
}

ReplicaPtr Health::discover(const Replica& balancer, std::string_view name, Time now) {
  const std::lock_guard lock(mutex_);
  for (const Record& record : records_)
    if (record.replica->role == Role::kBehind && record.replica->name == name)
      return record.replica;
  if (records_.size() > kMostDiscovered || upstreams_->front().get() != &balancer) return nullptr;
  Upstream upstream = balancer.upstream;
  upstream.given_name = name;
  ReplicaPtr added = add(std::make_shared<Replica>(std::move(upstream), Role::kBehind)).replica;
  added->last_heard = now;
  take_out(now);
  on_change_(*added, "upstream_found", {});
  return added;
}

void Health::forget_silent(Time now) {
  const std::lock_guard lock(mutex_);
  // While the balancer itself is not asked, silence says nothing.
  const auto is_silent = [this](const Record& record) {
    return record.replica->role == Role::kBehind &&
           record.replica->last_heard.load() + 10min < upstreams_->front()->last_heard.load();
  };
  if (std::erase_if(records_, is_silent) > 0) take_out(now);
}

void Health::note_failure(const Replica& replica, bool gone, std::string_view why, Time now) {
  if (replica.role == Role::kBehind) return;
  with(replica, [&](Record& record) {
    record.failures = std::min(record.failures + 1, kFailuresInARow);
    record.restarts += gone ? 1 : 0;
    if ((!gone && record.failures < kFailuresInARow) || record.replica->down.exchange(true)) return;
    begin_rest(record.down, 500ms, 32s, now);
    record.down.why = why;
    if (!replica.out) record.replica->left_service = now;
    on_change_(replica, "upstream_down", why);
  });
}

void Health::note_success(const Replica& replica, Time now) {
  with(replica, [&](Record& record) {
    record.failures = 0;
    if (!record.replica->down.exchange(false)) return;
    record.down.ended = now;
    on_change_(replica, "upstream_back", {});
  });
}

void Health::weigh(Record& record, const FirstAnswer& answer) {
  Evidence& evidence = record.evidence;
  const std::uint64_t number = ++record.traffic.answers;
  const bool cured = answer.rerun == FirstAnswer::Rerun::kCleanElsewhere;
  if (answer.rerun != FirstAnswer::Rerun::kNone) {
    std::erase_if(evidence.reruns, [&](const Rerun& old) { return old.prompt == answer.prompt; });
    if (evidence.reruns.size() == kLatest) evidence.reruns.pop_front();
    evidence.reruns.push_back({number, answer.prompt, cured});
  }
  if (!answer.flagged || answer.rerun == FirstAnswer::Rerun::kFlaggedElsewhere) {
    evidence.last_excused = number;
    evidence.cured_in_a_row = 0;
    evidence.streak.clear();
  } else {
    evidence.cured_in_a_row += cured ? 1 : 0;
    if ((answer.strict || cured) && evidence.streak.size() < kStreak)
      evidence.streak.insert(answer.prompt);
  }
  if (!record.replica->is_peer()) return;

  const bool alarm = monitor_.observe({record.slot, answer.flagged, answer.score, answer.prompt,
                                       answer.client, static_cast<std::int64_t>(number)});
  const auto suspect_since = [&](std::uint64_t began, std::string why) {
    std::erase_if(evidence.reruns, [began](const Rerun& one) { return one.answer < began; });
    set_suspicion(record, Sign::kAnswers, std::move(why));
  };
  if (const auto finding = alarm ? monitor_.finding(record.slot) : std::nullopt) {
    suspect_since(finding->began_mark, words_for(*finding));
  } else if (monitor_.suspect(record.slot)) {
    return;
  } else if (evidence.streak.size() == kStreak) {
    suspect_since(evidence.last_excused + 1,
                  fmt::format("{} of its answers in a row were flagged", kStreak));
  } else {
    set_suspicion(record, Sign::kAnswers, {});
  }
}

bool Health::reruns_confirm(const Record& record) const {
  // Where no clean answer speaks for a primary or a fallback, one prompt is enough.
  constexpr std::uint64_t kLongAgo = 32;
  const Evidence& evidence = record.evidence;
  const bool is_alone = std::ranges::count(*upstreams_, Role::kMember, &Replica::role) == 1;
  if ((is_alone || !record.replica->is_peer()) && evidence.cured_in_a_row >= 5 &&
      (evidence.last_excused == 0 || record.traffic.answers - evidence.last_excused >= kLongAgo)) {
    return true;
  }
  const auto cured =
      static_cast<std::size_t>(std::ranges::count_if(evidence.reruns, &Rerun::cured));
  return record.has_bad_answers() && cured >= 3 && 4 * cured >= 3 * evidence.reruns.size();
}

void Health::note_answer(const Replica& replica, const FirstAnswer& answer, Time now) {
  if (replica.role == Role::kBalancer) return;
  with(replica, [&](Record& record) {
    Traffic& traffic = record.traffic;
    traffic.tokens += answer.tokens;
    traffic.alarms += answer.flagged ? 1 : 0;
    if (answer.flagged || traffic.model.empty()) traffic.model = answer.model;
    if (!answer.fixed_output.empty()) traffic.fixed_output = answer.fixed_output;
    weigh(record, answer);
    if (!reruns_confirm(record)) return;
    const std::string before = record.has_bad_answers() ? record.suspicions.front() + ", and " : "";
    sicken(record, Sign::kAnswers,
           before + "requests that went wrong here were answered well elsewhere", now);
  });
}

void Health::note_vote(const Replica& replica, bool in_favour, Time now) {
  constexpr std::ptrdiff_t kLost = 3;
  with(replica, [&](Record& record) {
    std::deque<bool>& votes = record.evidence.votes;
    if (votes.size() == kLatest) votes.pop_front();
    votes.push_back(in_favour);
    record.traffic.alarms += in_favour ? 0 : 1;
    const std::ptrdiff_t lost = std::ranges::count(votes, false);
    const std::string why = fmt::format("verification went against it in {} of the last {} answers",
                                        lost, votes.size());
    set_suspicion(record, Sign::kVerification, lost >= kLost ? why : "");
    // If its peers fail too, the servers sample otherwise than the requests say.
    std::array<std::ptrdiff_t, 2> of_peers{};
    for (const Record& other : records_) {
      if (&other == &record || other.replica->sick) continue;
      for (const bool vote : other.evidence.votes) ++of_peers[vote ? 1 : 0];
    }
    if (lost >= kLost && !in_favour && of_peers[1] >= kLost + 7 * of_peers[0])
      sicken(record, Sign::kVerification, why, now);
  });
}

void Health::note_dispute(const Replica& replica) {
  with(replica, [](Record& record) { ++record.traffic.alarms; });
}

void Health::note_probe(const Replica& replica, std::string problem) {
  with(replica, [&](Record& record) {
    if (problem.empty()) record.failures = 0;
    if (record.probing.problem.empty() && !problem.empty())
      on_change_(replica, "probe_failed", problem);
    record.probing.problem = std::move(problem);
  });
}

void Health::update(const Replica& replica, const std::function<void(Probing&)>& change) {
  with(replica, [&change](Record& record) { change(record.probing); });
}

void Health::set_suspicion(Record& record, Sign sign, std::string why) {
  const Condition before = record.condition();
  record.suspicions[static_cast<std::size_t>(sign)] = std::move(why);
  if (record.condition() == before) return;
  on_change_(*record.replica,
             before == Condition::kHealthy ? "upstream_suspect" : "upstream_cleared", record.why());
}

void Health::suspect(const Replica& replica, Sign sign, std::string why) {
  with(replica, [&](Record& record) { set_suspicion(record, sign, std::move(why)); });
}

// Never more than half. A fallback makes room for a primary, but is no peer of a pool's members.
void Health::take_out(Time now) {
  const auto peers = static_cast<std::size_t>(std::ranges::count_if(
      records_, [](const Record& record) { return record.replica->is_peer(); }));
  std::size_t room = peers == 1 && upstreams_->back()->is_fallback() ? 1 : peers / 2;
  std::vector<Record*> order;
  order.reserve(records_.size());
  for (Record& record : records_) order.push_back(&record);
  std::ranges::stable_sort(order, {}, [](const Record* record) {
    return std::pair(only_differs(*record), !record->replica->out);
  });
  for (Record* record : order) {
    Replica& replica = *record->replica;
    const bool out = replica.sick && (!replica.is_peer() || room > 0);
    room -= out && replica.is_peer() ? 1 : 0;
    if (!replica.out.exchange(out) && out && !replica.down) replica.left_service = now;
  }
}

void Health::sicken(Record& record, Sign sign, std::string why, Time now) {
  if (record.replica->sick.exchange(true)) return;
  begin_rest(record.sick, 5s, 1h, now);
  record.sick.why = std::move(why);
  record.sick_by = sign;
  take_out(now);
  on_change_(*record.replica, "upstream_sick", record.sick.why);
}

void Health::eject(const Replica& replica, Sign sign, std::string why, Time now) {
  with(replica, [&](Record& record) { sicken(record, sign, std::move(why), now); });
}

void Health::restore(const Replica& replica, Time now) {
  with(replica, [&](Record& record) {
    if (!record.replica->sick.exchange(false)) return;
    monitor_.forget(record.slot);
    record.evidence = {};
    for (const Sign sign : {Sign::kAnswers, Sign::kVerification})
      record.suspicions[static_cast<std::size_t>(sign)].clear();
    record.traffic.fixed_output.clear();
    record.sick.ended = now;
    take_out(now);
    on_change_(replica, "upstream_recovered", {});
  });
}

}  // namespace cled::serving

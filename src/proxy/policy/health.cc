#include "proxy/policy/health.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace cled::proxy {
namespace {

using namespace std::chrono_literals;
using Role = Replica::Role;

constexpr std::chrono::seconds kFirstRest = 5s;  // Four times as long after each relapse.
constexpr std::chrono::seconds kLongestRest = 1h;
constexpr std::chrono::seconds kTrialInterval = 5s;
constexpr int kCleanToRecover = 20;

std::string words_for(const health::Finding& finding) {
  const std::string what = finding.sign == health::Finding::Sign::kFlags
                               ? "were flagged"
                               : fmt::format("scored {:.2g} or more", finding.least_score);
  return fmt::format("{} of its last {} answers {}, against {:.1f}% {}", finding.bad,
                     finding.answers, what, 100 * finding.expected_share,
                     finding.against_peers ? "at its peers" : "before");
}

}  // namespace

Health::Record* Health::find(const Replica& replica) {
  const auto found = std::ranges::find_if(
      records_, [&replica](const Record& record) { return record.replica.get() == &replica; });
  return found != records_.end() ? &*found : nullptr;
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

void Health::announce(const Record& record, std::string_view event, std::string_view why) {
  on_change_(*record.replica, event, why);
  has_news_ = true;
  changed_.notify_all();
}

void Health::set_replicas(const std::vector<Upstream>& members,
                          const std::vector<Upstream>& fallbacks, bool behind_a_balancer,
                          bool gated) {
  const std::lock_guard lock(mutex_);
  gated_ = gated;
  Replicas wanted;
  const auto want = [&](const Upstream& upstream, Role role) {
    const auto old = std::ranges::find_if(records_, [&](const Record& record) {
      const Replica& replica = *record.replica;
      return replica.role == role && replica.name == upstream.name() &&
             replica.upstream.url == upstream.url && replica.upstream.model == upstream.model;
    });
    if (old == records_.end())
      return wanted.push_back(add(std::make_shared<Replica>(upstream, role)).replica);
    // A new key is no cure.
    if (const Replica& before = *old->replica; before.upstream != upstream) {
      auto renewed = std::make_shared<Replica>(upstream, role);
      renewed->down = before.down.load();
      renewed->sick = before.sick.load();
      renewed->out = before.out.load();
      renewed->left_service = before.left_service.load();
      old->replica = std::move(renewed);
    }
    wanted.push_back(old->replica);
  };
  for (const Upstream& member : members)
    want(member, behind_a_balancer ? Role::kBalancer : Role::kMember);
  for (const Upstream& fallback : fallbacks) want(fallback, Role::kFallback);
  const bool same_balancer =
      behind_a_balancer && !upstreams_->empty() && upstreams_->front() == wanted.front();
  std::erase_if(records_, [&](const Record& record) {
    if (record.replica->role == Role::kBehind) return !same_balancer;
    return std::ranges::count(wanted, record.replica) == 0;
  });
  upstreams_ = std::make_shared<Replicas>(std::move(wanted));
  take_out(std::chrono::steady_clock::now());
}

std::shared_ptr<const Replicas> Health::upstreams() const {
  const std::lock_guard lock(mutex_);
  return upstreams_;
}

ReplicaPtr Health::discover(const Replica& balancer, std::string_view name, Time now) {
  const std::lock_guard lock(mutex_);
  const auto known = std::ranges::find_if(records_, [name](const Record& record) {
    return record.replica->role == Role::kBehind && record.replica->name == name;
  });
  if (known != records_.end()) {
    known->replica->last_heard = now;
    return known->replica;
  }
  if (records_.size() > kMostDiscovered || find(balancer) == nullptr) return nullptr;
  Upstream upstream = balancer.upstream;
  upstream.given_name = name;
  const Record& added = add(std::make_shared<Replica>(std::move(upstream), Role::kBehind));
  added.replica->last_heard = now;
  take_out(now);
  announce(added, "upstream_found", {});
  return added.replica;
}

Replicas Health::forget_silent(Time now) {
  const std::lock_guard lock(mutex_);
  Replicas forgotten;
  std::erase_if(records_, [&](const Record& record) {
    // While the balancer itself is not asked, silence says nothing.
    const bool silent =
        record.replica->role == Role::kBehind &&
        record.replica->last_heard.load() + 10min < upstreams_->front()->last_heard.load();
    if (silent) forgotten.push_back(record.replica);
    return silent;
  });
  if (!forgotten.empty()) take_out(now);
  return forgotten;
}

void Health::observe(Record& record, const Outcome& outcome) {
  const bool alarm = monitor_.observe({record.slot, outcome.flagged, outcome.score, outcome.prompt,
                                       outcome.client, record.answers});
  const bool was_suspect = std::exchange(record.suspect, monitor_.suspect(record.slot));
  if (const auto finding = alarm ? monitor_.finding(record.slot) : std::nullopt) {
    record.why_suspect = words_for(*finding);
    std::erase_if(record.reruns,
                  [&](const Rerun& one) { return one.answer < finding->began_mark; });
    if (record.sickness == Sickness::kNone)
      announce(record, "upstream_suspect", record.why_suspect);
  } else if (was_suspect && !record.suspect && record.sickness == Sickness::kNone) {
    announce(record, "upstream_cleared", "its answers are ordinary again");
  }
}

bool Health::reruns_confirm(const Record& record) const {
  // Where nothing speaks for a primary or a fallback, it needs no statistics.
  constexpr std::int64_t kAnswersOfAStreak = 32;
  const bool is_alone = std::ranges::count(*upstreams_, Role::kMember, &Replica::role) == 1;
  if ((is_alone || !record.replica->is_peer()) && record.cured_since >= 5 &&
      (record.last_excused == 0 || record.answers - record.last_excused >= kAnswersOfAStreak)) {
    return true;
  }
  std::set<std::uint64_t> cured;
  for (const Rerun& rerun : record.reruns)
    if (rerun.cured) cured.insert(rerun.prompt);
  return record.suspect && cured.size() >= 3 && 4 * cured.size() >= 3 * record.reruns.size();
}

void Health::record(const Replica& replica, const Outcome& outcome, Time now) {
  constexpr std::size_t kRerunsKept = 8;
  const std::lock_guard lock(mutex_);
  Record* found = find(replica);
  if (found == nullptr || replica.role == Role::kBalancer) return;
  Record& record = *found;
  ++record.answers;
  record.tokens += outcome.tokens;
  if (outcome.flagged || record.model.empty()) record.model = outcome.model;
  if (!outcome.fixed_output.empty()) record.fixed_output = outcome.fixed_output;
  if (outcome.flagged) {
    ++record.flags;
    has_news_ = true;
    changed_.notify_all();
  }
  if (outcome.rerun != Outcome::Rerun::kNone) {
    std::erase_if(record.reruns, [&](const Rerun& old) { return old.prompt == outcome.prompt; });
    if (record.reruns.size() == kRerunsKept) record.reruns.pop_front();
    record.reruns.push_back(
        {record.answers, outcome.prompt, outcome.rerun == Outcome::Rerun::kCleanElsewhere});
  }
  if (!outcome.flagged || outcome.rerun == Outcome::Rerun::kFlaggedElsewhere) {
    record.last_excused = record.answers;
    record.cured_since = 0;
  } else if (outcome.rerun == Outcome::Rerun::kCleanElsewhere) {
    ++record.cured_since;
  }
  if (replica.is_peer()) observe(record, outcome);

  if (record.sickness == Sickness::kNone) {
    if (!reruns_confirm(record)) return;
    const std::string before = record.suspect ? record.why_suspect + ", and " : "";
    sicken(record, Sickness::kReruns,
           before + "requests that went wrong here were answered well elsewhere", now);
  } else if (record.by_traffic) {
    record.clean_in_a_row = outcome.flagged ? 0 : record.clean_in_a_row + 1;
    record.next_trial = outcome.flagged ? now + kTrialInterval : now;
    if (record.clean_in_a_row >= kCleanToRecover) recover(record, now);
  }
}

void Health::note_reply(Replica& replica, Time now) {
  replica.last_heard = now;
  const std::lock_guard lock(mutex_);
  Record* record = find(replica);
  if (record == nullptr) return;
  record->failures = record->outages = 0;
  if (!(gated_ && replica.role == Role::kMember) && replica.down.exchange(false))
    announce(*record, "upstream_back", {});
}

void Health::note_failure(const Replica& replica, bool unreachable, std::string_view problem,
                          Time now) {
  const std::lock_guard lock(mutex_);
  Record* record = find(replica);
  if (record == nullptr || replica.role == Role::kBehind) return;
  record->failures = std::min(record->failures + 1, 3);
  record->restarts += unreachable ? 1 : 0;
  if (!unreachable && record->failures < 3) return;
  if (record->replica->down.exchange(true)) return;
  // One that takes connections and fails the requests is left alone for longer each time.
  record->outages = std::min(record->outages + 1, 5);
  record->knock_at = unreachable ? now : now + 500ms * (1 << record->outages);
  record->why_down = problem;
  if (!replica.out) record->replica->left_service = now;
  announce(*record, "upstream_down", problem);
}

void Health::note_back(const Replica& replica, Time now) {
  const std::lock_guard lock(mutex_);
  Record* record = find(replica);
  if (record == nullptr) return;
  record->replica->last_heard = now;
  if (record->replica->down.exchange(false)) announce(*record, "upstream_back", {});
}

void Health::note_probe_problem(const Replica& replica, std::string problem) {
  const std::lock_guard lock(mutex_);
  Record* record = find(replica);
  if (record == nullptr) return;
  if (record->probe_problem.empty() && !problem.empty())
    on_change_(replica, "probe_failed", problem);
  record->probe_problem = std::move(problem);
}

void Health::note_probes(const Replica& replica, std::optional<double> distance,
                         std::string doubt) {
  const std::lock_guard lock(mutex_);
  Record* record = find(replica);
  if (record == nullptr) return;
  record->distance = distance;
  const bool changes = record->why_doubted.empty() != doubt.empty();
  record->why_doubted = std::move(doubt);
  if (!changes || record->suspect || record->sickness != Sickness::kNone) return;
  if (record->why_doubted.empty())
    return announce(*record, "upstream_cleared", "its probes agree again");
  announce(*record, "upstream_suspect", record->why_doubted);
}

// Never more than half. A fallback makes room for a primary, but is no peer of a pool's members.
void Health::take_out(Time now) {
  const auto peers = static_cast<std::size_t>(std::ranges::count_if(
      records_, [](const Record& record) { return record.replica->is_peer(); }));
  const bool has_fallback = !upstreams_->empty() && upstreams_->back()->role == Role::kFallback;
  std::size_t room = peers == 1 && has_fallback ? 1 : peers / 2;
  std::vector<Record*> order;
  for (Record& record : records_) order.push_back(&record);
  // Bad answers weigh more than different ones, which may only be new weights.
  std::ranges::stable_sort(order, {}, [](const Record* record) {
    return std::pair(record->sickness == Sickness::kFingerprint && !record->suspect,
                     !record->replica->out);
  });
  for (Record* record : order) {
    Replica& replica = *record->replica;
    const bool out = replica.sick && (!replica.is_peer() || room > 0);
    room -= out && replica.is_peer() ? 1 : 0;
    if (!replica.out.exchange(out) && out && !replica.down) replica.left_service = now;
  }
}

void Health::sicken(Record& record, Sickness sickness, std::string why, Time now) {
  constexpr int kMostRelapses = 5;
  const bool relapsed = record.recovered != Time() && now < record.recovered + kLongestRest;
  record.relapses = relapsed ? std::min(record.relapses + 1, kMostRelapses) : 0;
  record.recovers_from = now + std::min(kLongestRest, kFirstRest * (1 << 2 * record.relapses));
  record.sickness = sickness;
  record.why_sick = std::move(why);
  record.by_traffic = false;
  record.replica->sick = true;
  take_out(now);
  announce(record, "upstream_sick", record.why_sick);
}

void Health::recover(Record& record, Time now) {
  monitor_.forget(record.slot);
  record.suspect = record.by_traffic = false;
  record.sickness = Sickness::kNone;
  record.reruns.clear();
  record.fixed_output.clear();
  record.cured_since = record.clean_in_a_row = 0;
  record.last_excused = 0;
  record.recovered = now;
  record.replica->sick = false;
  take_out(now);
  announce(record, "upstream_recovered", {});
}

void Health::condemn(const Replica& replica, Sickness sickness, std::string why, Time now) {
  const std::lock_guard lock(mutex_);
  Record* record = find(replica);
  if (record != nullptr && record->sickness == Sickness::kNone)
    sicken(*record, sickness, std::move(why), now);
}

void Health::clear(const Replica& replica, Time now) {
  const std::lock_guard lock(mutex_);
  Record* record = find(replica);
  if (record != nullptr && record->sickness != Sickness::kNone) recover(*record, now);
}

void Health::try_by_traffic(const Replica& replica) {
  const std::lock_guard lock(mutex_);
  if (Record* record = find(replica)) record->by_traffic = record->sickness != Sickness::kNone;
}

ReplicaPtr Health::take_trial(Time now) {
  const std::lock_guard lock(mutex_);
  for (Record& record : records_) {
    const Replica& replica = *record.replica;
    if (!record.by_traffic || replica.down || replica.role != Role::kMember ||
        now < record.next_trial)
      continue;
    record.next_trial = now + kTrialInterval;
    return record.replica;
  }
  return nullptr;
}

std::vector<Health::Status> Health::statuses() const {
  const std::lock_guard lock(mutex_);
  std::vector<Status> statuses;
  for (const Record& record : records_) {
    Status& status = statuses.emplace_back(static_cast<const Status&>(record));
    const auto is = [&status](Condition condition, std::string why) {
      status.condition = condition;
      status.why = std::move(why);
    };
    if (!record.why_doubted.empty()) is(Condition::kSuspect, record.why_doubted);
    if (record.suspect) is(Condition::kSuspect, record.why_suspect);
    if (record.replica->sick) is(Condition::kSick, record.why_sick);
    if (record.replica->down) is(Condition::kDown, record.why_down);
  }
  return statuses;
}

bool Health::has_usable() const {
  const std::lock_guard lock(mutex_);
  const bool has_peers = std::ranges::count(*upstreams_, Role::kMember, &Replica::role) > 1;
  return std::ranges::any_of(records_, [has_peers](const Record& record) {
    const Replica& replica = *record.replica;
    // One that only differs may have the new weights of an upgrade, and serves as a last resort.
    const bool only_differs =
        has_peers && record.sickness == Sickness::kFingerprint && !record.suspect;
    return replica.role != Role::kBehind && !replica.down && (!replica.sick || only_differs);
  });
}

void Health::wait(Time deadline) {
  std::unique_lock lock(mutex_);
  changed_.wait_until(lock, deadline, [this] { return has_news_; });
  has_news_ = false;
}

void Health::wake() {
  const std::lock_guard lock(mutex_);
  has_news_ = true;
  changed_.notify_all();
}

}  // namespace cled::proxy

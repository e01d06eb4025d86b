#include "fleet/routing.h"

#include <algorithm>
#include <limits>

namespace cled::serving {
namespace {

constexpr std::size_t kAffinities = 1 << 16;

std::size_t hash_of(const Replica& one) { return std::hash<std::string>()(one.name); }

std::size_t members_in(const Replicas& upstreams) {
  return upstreams.size() - std::ranges::count_if(upstreams, &Replica::is_fallback);
}

}  // namespace

// Members by their load, then fallbacks, and then those that are out or down: a poor answer is
// better than none.
Replicas Routing::by_fitness(const Replicas& upstreams) {
  const auto shares = [](const ReplicaPtr& one) {
    return !one->is_fallback() && one->in_service();
  };
  const std::size_t serving = std::max<std::size_t>(1, std::ranges::count_if(upstreams, shares));
  std::size_t place = serving - turn_++ % serving;  // They take turns when equally busy.
  std::vector<std::tuple<bool, bool, bool, int, std::size_t, std::size_t>> ranks;
  for (const ReplicaPtr& one : upstreams) {
    const std::size_t wait = shares(one) ? place++ % serving : 0;
    // One that errs at once is always the least busy, so it gets no more than its turn.
    const int load = one->errs && wait > 0 ? std::numeric_limits<int>::max() : one->busy.load();
    ranks.emplace_back(one->down, one->out, one->is_fallback(), shares(one) ? load : 0, wait,
                       ranks.size());
  }
  std::ranges::sort(ranks);
  Replicas order;
  for (const auto& rank : ranks) order.push_back(upstreams[std::get<5>(rank)]);
  return order;
}

void Routing::apply_affinity(Replicas& order, const Sender& sender) {
  constexpr int kBearableExcess = 8;  // Beyond twice the least load, the cache is not worth it.
  const std::lock_guard lock(mutex_);
  if (affinities_.empty()) return;
  for (const std::uint64_t key : {sender.conversation, sender.opening}) {
    const Affinity& affinity = affinities_[key % kAffinities];
    if (affinity.conversation != key) continue;
    const auto home = std::ranges::find(order, affinity.upstream,
                                        [](const ReplicaPtr& one) { return hash_of(*one); });
    if (home != order.end() && (*home)->in_service() &&
        (*home)->busy <= 2 * order.front()->busy + kBearableExcess) {
      std::rotate(order.begin(), home, home + 1);
    }
    return;
  }
}

Replicas Routing::for_first_answer(const Question& question, const Sender& sender, bool diverts,
                                   Time now) {
  const auto upstreams = health_.upstreams();
  if (upstreams->size() == 1) return *upstreams;
  if (is_stateful(question)) {
    const ReplicaPtr keeper =
        keeper_of(question.continues + question.conversation, sender.credentials, now);
    return keeper ? Replicas{keeper} : for_other_route(false);
  }
  Replicas order = by_fitness(*upstreams);
  const bool is_lone = members_in(*upstreams) == 1;
  if (!sender.is_first_turn && !is_lone) apply_affinity(order, sender);
  if (!order.front()->is_fallback()) return order;

  if (!question.has_effects && (diverts || !is_lone) && admits(question, sender, now)) return order;
  const bool all_down = std::ranges::all_of(
      order, [](const ReplicaPtr& one) { return one->is_fallback() || one->down; });
  std::stable_partition(order.begin(), order.end(), [&](const ReplicaPtr& one) {
    return !one->is_fallback() || (all_down && may_fail_over(*one, question, sender, now));
  });
  return order;
}

Replicas Routing::for_rerun(const Question& question, const ReplicaPtr& first, Time now) {
  if (is_stateful(question)) return {first};
  Replicas order = by_fitness(*health_.upstreams());
  // A balancer will most likely choose another replica.
  if (first->role != Replica::Role::kBalancer && first->in_service()) {
    std::stable_partition(order.begin(), order.end(), [&](const ReplicaPtr& one) {
      return one != first && one->in_service() && !one->sick;
    });
  }
  std::erase_if(order, [&](const ReplicaPtr& one) {
    return one != first && now < one->stalled_until.load();
  });
  return order;
}

// A fallback may have another model, whose embeddings would be nonsense to the client.
Replicas Routing::for_other_route(bool spreads) {
  const auto upstreams = health_.upstreams();
  Replicas order = spreads ? by_fitness(*upstreams) : *upstreams;
  std::erase_if(order, [](const ReplicaPtr& one) { return one->is_fallback(); });
  if (!spreads)
    std::stable_partition(order.begin(), order.end(),
                          [](const ReplicaPtr& one) { return !one->down; });
  return order;
}

// A fallback may not check the client's key, so only the owner gets there.
ReplicaPtr Routing::keeper_of(std::string_view id, std::string_view credentials, Time now) {
  const auto keeper = keepers_.find(digest_of({id}), now);
  const auto upstreams = health_.upstreams();
  for (const ReplicaPtr& one : *upstreams) {
    if (keeper && one->name == keeper->upstream &&
        (!one->is_fallback() || keeper->owner == digest_of({credentials})))
      return one;
  }
  return nullptr;
}

void Routing::note_served(const Replica& upstream, const Question& question, const Sender& sender,
                          Time now) {
  if (upstream.is_fallback()) return;
  accepted_keys_.put(digest_of({sender.key}), true, now);
  const auto upstreams = health_.upstreams();
  if (upstreams->back()->is_fallback()) {
    admitted_.put(digest_of({sender.credentials, question.model}), now, now);
    if (!sender.credentials.empty()) checks_keys_ = true;
  }
  if (members_in(*upstreams) == 1) return;
  if (!question.conversation.empty())
    note_stored(upstream, question.conversation, sender.credentials, now);
  const std::lock_guard lock(mutex_);
  affinities_.resize(kAffinities);
  affinities_[sender.conversation % kAffinities] = {sender.conversation, hash_of(upstream)};
}

void Routing::note_refused(const Question& question, const Sender& sender) {
  checks_keys_ = true;
  admitted_.erase(digest_of({sender.credentials, question.model}));
}

void Routing::note_stored(const Replica& upstream, std::string_view id,
                          std::string_view credentials, Time now) {
  keepers_.put(digest_of({id}), {upstream.name, digest_of({credentials})}, now);
}

void Routing::note_wait(bool streamed, Duration wait) {
  const std::lock_guard lock(mutex_);
  Duration& longest = longest_waits_[streamed ? 1 : 0];
  longest = std::max(wait, longest - longest / 100);
}

bool Routing::admits(const Question& question, const Sender& sender, Time now) {
  constexpr std::chrono::minutes kLately{10};
  const std::optional<Time> accepted =
      admitted_.find(digest_of({sender.credentials, question.model}), now);
  if (!accepted) return false;
  // A member that is only sick can still say whether a key is good.
  Time last_chance;
  const auto upstreams = health_.upstreams();
  for (const ReplicaPtr& one : *upstreams) {
    if (!one->is_fallback())
      last_chance = std::max(last_chance, one->down ? one->left_service.load() : now);
  }
  return *accepted + kLately > last_chance;
}

bool Routing::may_fail_over(const Replica& fallback, const Question& question, const Sender& sender,
                            Time now) {
  const Upstream& upstream = fallback.upstream;
  // Members that get cled's own key check nobody's.
  if (!health_.upstreams()->front()->upstream.key.empty()) return true;
  if (upstream.key.empty() && (upstream.gets_client_key || !checks_keys_)) return true;
  return admits(question, sender, now);
}

Duration Routing::longest_wait(bool streamed) {
  const std::lock_guard lock(mutex_);
  return longest_waits_[streamed ? 1 : 0];
}

}  // namespace cled::serving

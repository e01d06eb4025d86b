#include "proxy/policy/routing.h"

#include <algorithm>

namespace cled::proxy {
namespace {

constexpr std::size_t kSeats = 1 << 16;

bool is_fallback(const ReplicaPtr& one) { return one->role == Replica::Role::kFallback; }
bool in_service(const ReplicaPtr& one) { return !one->down && !one->out; }
std::size_t hash_of_name(const ReplicaPtr& one) { return std::hash<std::string>()(one->name); }

std::size_t members_in(const Replicas& upstreams) {
  return upstreams.size() - std::ranges::count_if(upstreams, is_fallback);
}

}  // namespace

// Members by their load, then fallbacks, and then those that are out or down: a poor answer is
// better than none.
Replicas Routing::by_fitness(const Replicas& upstreams) {
  const std::size_t members = members_in(upstreams);
  const std::size_t turn = turn_++;
  std::vector<std::tuple<bool, bool, bool, int, std::size_t, std::size_t>> ranks;
  const auto serving = static_cast<std::size_t>(std::count_if(
      upstreams.begin(), upstreams.begin() + static_cast<std::ptrdiff_t>(members), in_service));
  std::size_t place = 0;  // Among the members in service, which take turns when equally busy.
  for (std::size_t i = 0; i < upstreams.size(); ++i) {
    const Replica& one = *upstreams[i];
    const bool shares = i < members && in_service(upstreams[i]) && place < serving;
    ranks.emplace_back(one.down, one.out, i >= members, shares ? one.busy.load() : 0,
                       shares ? (place++ + serving - turn % serving) % serving : 0, i);
  }
  std::ranges::sort(ranks);
  Replicas order;
  for (const auto& rank : ranks) order.push_back(upstreams[std::get<5>(rank)]);
  return order;
}

void Routing::prefer_seat(Replicas& order, const Sender& sender) {
  constexpr int kBearableExcess = 8;  // Beyond twice the least load, the cache is not worth it.
  const std::lock_guard lock(mutex_);
  if (seats_.empty()) return;
  for (const std::uint64_t key : {sender.conversation, sender.opening}) {
    const Seat& seat = seats_[key % kSeats];
    if (seat.conversation != key) continue;
    const auto home = std::ranges::find(order, seat.upstream, hash_of_name);
    if (home != order.end() && in_service(*home) &&
        (*home)->busy <= 2 * order.front()->busy + kBearableExcess) {
      std::rotate(order.begin(), home, home + 1);
    }
    return;
  }
}

ReplicaPtr Routing::named(std::string_view name) {
  const auto upstreams = health_.upstreams();
  const auto found = std::ranges::find(*upstreams, name, &Replica::name);
  return found != upstreams->end() ? *found : nullptr;
}

Replicas Routing::for_first_answer(const Question& question, const Sender& sender, Time now) {
  const auto upstreams = health_.upstreams();
  if (upstreams->size() == 1) return *upstreams;
  if (!question.continues.empty()) {
    const auto home = homes_.find(digest_of({question.continues}));
    const ReplicaPtr keeper = home ? named(home->upstream) : nullptr;
    if (keeper && (!is_fallback(keeper) || home->owner == digest_of({sender.credentials})))
      return {keeper};
    return {for_other_route(false).front()};
  }
  Replicas order = by_fitness(*upstreams);
  const bool is_lone = members_in(*upstreams) == 1;
  if (!sender.is_first_turn && !is_lone) prefer_seat(order, sender);
  if (std::ranges::any_of(order, [](const ReplicaPtr& one) { return one->out.load(); })) {
    const auto tried = std::ranges::find(order, health_.take_trial(now));
    if (tried != order.end()) std::rotate(order.begin(), tried, tried + 1);
  }
  if (!is_fallback(order.front())) return order;

  const bool all_down = std::ranges::all_of(
      order, [](const ReplicaPtr& one) { return is_fallback(one) || one->down; });
  const bool diverted =
      !question.has_effects && (diverts_ || !is_lone) && admits(question, sender, now);
  if (diverted) return order;
  std::erase_if(order, [&](const ReplicaPtr& one) {
    return is_fallback(one) && !(all_down && may_fail_over(*one, question, sender, now));
  });
  return order;
}

Replicas Routing::for_rerun(const Question& question, const ReplicaPtr& first, Time now) {
  if (!question.continues.empty()) return {first};
  Replicas order = by_fitness(*health_.upstreams());
  // A balancer will most likely choose another replica.
  if (first->role != Replica::Role::kBalancer && in_service(first)) {
    std::stable_partition(order.begin(), order.end(), [&](const ReplicaPtr& one) {
      return one != first && in_service(one) && !one->sick;
    });
  }
  std::erase_if(order, [&](const ReplicaPtr& one) {
    return one != first && now < one->resting_until.load();
  });
  return order;
}

// A fallback may have another model, whose embeddings would be nonsense to the client.
Replicas Routing::for_other_route(bool spreads) {
  const auto upstreams = health_.upstreams();
  Replicas order = spreads ? by_fitness(*upstreams) : *upstreams;
  std::erase_if(order, is_fallback);
  if (!spreads)
    std::stable_partition(order.begin(), order.end(),
                          [](const ReplicaPtr& one) { return !one->down; });
  return order;
}

// A fallback may not check the client's key, so only the response's owner gets there.
ReplicaPtr Routing::for_response(std::string_view id, std::string_view credentials) {
  const auto home = homes_.find(digest_of({id}));
  ReplicaPtr keeper = home ? named(home->upstream) : nullptr;
  return keeper && (!is_fallback(keeper) || home->owner == digest_of({credentials})) ? keeper
                                                                                     : nullptr;
}

void Routing::note_served(const ReplicaPtr& upstream, const Question& question,
                          const Sender& sender, Time now) {
  if (is_fallback(upstream)) return;
  accepted_keys_.put(digest_of({sender.key}), true);
  const auto upstreams = health_.upstreams();
  if (is_fallback(upstreams->back())) {
    admitted_.put(digest_of({sender.credentials, question.model}), now);
    if (!sender.credentials.empty()) checks_keys_ = true;
  }
  if (members_in(*upstreams) == 1) return;
  const std::lock_guard lock(mutex_);
  seats_.resize(kSeats);
  seats_[sender.conversation % kSeats] = {sender.conversation, hash_of_name(upstream)};
}

void Routing::note_stored(const ReplicaPtr& upstream, std::string_view id,
                          std::string_view credentials) {
  homes_.put(digest_of({id}), {upstream->name, digest_of({credentials})});
}

void Routing::note_wait(bool streamed, Duration wait) {
  const std::lock_guard lock(mutex_);
  Duration& longest = longest_waits_[streamed ? 1 : 0];
  longest = std::max(wait, longest - longest / 100);
}

bool Routing::admits(const Question& question, const Sender& sender, Time now) {
  constexpr std::chrono::minutes kLately{10};
  const std::optional<Time> accepted =
      admitted_.find(digest_of({sender.credentials, question.model}));
  if (!accepted) return false;
  // A member that is only sick can still say whether a key is good.
  Time last_chance;
  const auto upstreams = health_.upstreams();
  for (const ReplicaPtr& one : *upstreams) {
    if (!is_fallback(one))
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

Routing::Duration Routing::longest_wait(bool streamed) {
  const std::lock_guard lock(mutex_);
  return longest_waits_[streamed ? 1 : 0];
}

}  // namespace cled::proxy

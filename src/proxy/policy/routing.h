#pragma once

#include <array>
#include <chrono>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "proxy/policy/health.h"
#include "proxy/policy/recent.h"
#include "proxy/policy/sender.h"

namespace cled::proxy {

// Which of a pool's upstreams gets a request. Thread-safe.
class Routing {
 public:
  using Time = Health::Time;
  using Duration = Time::duration;

  // `health` must outlive it. Unless it `diverts`, a lone primary is asked first though it is sick.
  Routing(Health& health, bool diverts) : health_(health), diverts_(diverts) {}

  // All three give upstreams to try in turn until one answers.
  Replicas for_first_answer(const Question& question, const Sender& sender, Time now);
  Replicas for_rerun(const Question& question, const ReplicaPtr& first, Time now);
  // What names a file or a batch must keep to one server, and the rest is spread.
  Replicas for_other_route(bool spreads);
  // Null unless it is known where that stored response is.
  ReplicaPtr for_response(std::string_view id, std::string_view credentials);

  void note_served(const ReplicaPtr& upstream, const Question& question, const Sender& sender,
                   Time now);
  bool has_accepted(std::string_view key) {
    return accepted_keys_.find(digest_of({key})).has_value();
  }
  // A member has refused somebody's key.
  void note_refused_key() { checks_keys_ = true; }
  void note_stored(const ReplicaPtr& upstream, std::string_view id, std::string_view credentials);
  // How long a good reply took to give its first text.
  void note_wait(bool streamed, Duration wait);

  // Whether a member accepted these credentials shortly before now, or before the members all left
  // service. Otherwise a fallback could be a way around the members' authentication.
  bool admits(const Question& question, const Sender& sender, Time now);
  // Whether the request may go to this fallback because no member can be reached.
  bool may_fail_over(const Replica& fallback, const Question& question, const Sender& sender,
                     Time now);
  // The longest of the recent waits.
  Duration longest_wait(bool streamed);

 private:
  struct Home {
    std::string upstream;
    std::string owner;  // A digest of the credentials.
  };

  // Where a conversation was last answered. Later ones overwrite it.
  struct Seat {
    std::uint64_t conversation = 0;
    std::size_t upstream = 0;  // A hash of its name.
  };

  Replicas by_fitness(const Replicas& upstreams);
  void prefer_seat(Replicas& order, const Sender& sender);
  ReplicaPtr named(std::string_view name);

  Health& health_;
  bool diverts_;
  std::atomic<std::size_t> turn_ = 0;
  std::atomic<bool> checks_keys_ = false;  // As far as cled can tell.
  Recent<Time> admitted_{std::chrono::hours(24)};
  Recent<bool> accepted_keys_{std::chrono::hours(24)};
  Recent<Home> homes_{std::chrono::hours(24), 1 << 16};  // By a digest of the id.
  std::mutex mutex_;
  std::vector<Seat> seats_;
  std::array<Duration, 2> longest_waits_{};  // Whole, and streamed.
};

}  // namespace cled::proxy

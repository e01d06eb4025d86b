#pragma once

#include <array>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "fleet/health.h"
#include "fleet/recent.h"
#include "fleet/sender.h"

namespace cled::serving {

// Whether only the server that stores its earlier turns can answer it.
inline bool is_stateful(const Question& question) {
  return !question.continues.empty() || !question.conversation.empty();
}

// Which of a pool's upstreams gets a request. Thread-safe.
class Routing {
 public:
  // `health` must outlive it.
  explicit Routing(Health& health) : health_(health) {}

  // All three give upstreams to try in turn until one answers. Only a fallback that comes first
  // has been checked by may_fail_over(). Unless cled `diverts`, a lone primary is asked first
  // though it is sick.
  Replicas for_first_answer(const Question& question, const Sender& sender, bool diverts, Time now);
  Replicas for_rerun(const Question& question, const ReplicaPtr& first, Time now);
  // What names a file or a batch must keep to one server, and the rest is spread.
  Replicas for_other_route(bool spreads);
  // Null unless it is known where that response or conversation is stored.
  ReplicaPtr keeper_of(std::string_view id, std::string_view credentials, Time now);

  void note_served(const Replica& upstream, const Question& question, const Sender& sender,
                   Time now);
  // A member has answered 401 or 403.
  void note_refused(const Question& question, const Sender& sender);
  void note_stored(const Replica& upstream, std::string_view id, std::string_view credentials,
                   Time now);
  // How long a good reply took to give its first text.
  void note_wait(bool streamed, Duration wait);

  bool has_accepted(std::string_view key, Time now) {
    return accepted_keys_.find(digest_of({key}), now).has_value();
  }
  // Whether a member accepted these credentials shortly before now, or before the members all left
  // service. Otherwise a fallback could be a way around the members' authentication.
  bool admits(const Question& question, const Sender& sender, Time now);
  // Whether the request may go to this fallback though no member has served it.
  bool may_fail_over(const Replica& fallback, const Question& question, const Sender& sender,
                     Time now);
  // The longest of the recent waits.
  Duration longest_wait(bool streamed);

 private:
  struct Keeper {
    std::string upstream;
    std::string owner;  // A digest of the credentials.
  };

  // Where a conversation was last answered. Later ones overwrite it.
  struct Affinity {
    std::uint64_t conversation = 0;
    std::size_t upstream = 0;  // A hash of its name.
  };

  Replicas by_fitness(const Replicas& upstreams);
  void apply_affinity(Replicas& order, const Sender& sender);

  Health& health_;
  std::atomic<std::size_t> turn_ = 0;
  std::atomic<bool> checks_keys_ = false;  // As far as cled can tell.
  Recent<Time> admitted_{std::chrono::hours(24)};
  Recent<bool> accepted_keys_{std::chrono::hours(24)};
  Recent<Keeper> keepers_{std::chrono::hours(24), 1 << 16};  // By a digest of the id.
  std::mutex mutex_;
  std::vector<Affinity> affinities_;
  std::array<Duration, 2> longest_waits_{};  // Whole, and streamed.
};

}  // namespace cled::serving

#pragma once

#include <algorithm>
#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "backends/target.h"

namespace cled::serving {

// A server that answers, with what routing needs to know of it. Thread-safe.
struct Replica {
  enum class Role {
    kMember,
    kFallback,
    kBalancer,  // It names the replica of each reply in a header.
    kBehind,    // One of those. Its upstream is the balancer's, under its own name.
  };

  Replica(Upstream where, Role part) : upstream(std::move(where)), role(part) {}

  // Whether it is one of the pool's like replicas, which are compared with each other.
  [[nodiscard]] bool is_peer() const { return role == Role::kMember || role == Role::kBehind; }
  [[nodiscard]] bool is_fallback() const { return role == Role::kFallback; }
  [[nodiscard]] bool in_service() const { return !down && !out; }

  // For cled's own requests. `replica_header` is the pool's.
  [[nodiscard]] Target target(Dispatcher& dispatcher, Duration patience,
                              const std::string& replica_header) const {
    Target made{&dispatcher, upstream, patience, role == Role::kBehind ? replica_header : ""};
    made.upstream.backend = backend;
    return made;
  }

  const Upstream upstream;
  const Role role;
  const std::string name = upstream.name();

  std::atomic<const Backend*> backend = upstream.backend;  // Or what it has turned out to be.
  std::atomic<int> busy = 0;                               // Requests under way.
  std::atomic<bool> errs = false;                          // Its latest reply was an error.
  std::atomic<Time> stalled_until = Time();                // It kept a re-run or a score waiting.
  std::atomic<Time> last_heard = Time();
  std::atomic<std::size_t> continued_model = 0;  // The hash of one whose answer it has continued.
  // Health sets these.
  std::atomic<bool> down = false;
  std::atomic<bool> sick = false;
  std::atomic<bool> out = false;            // Sick, and taken out of service for it.
  std::atomic<Time> left_service = Time();  // When it last went down or out.
};

using ReplicaPtr = std::shared_ptr<Replica>;
using Replicas = std::vector<ReplicaPtr>;

// For so long, a replica that stalled gets no re-run and scores nothing.
inline constexpr std::chrono::minutes kStallRest{1};

// Counts a request against a replica for as long as it lives.
class Occupation {
 public:
  explicit Occupation(ReplicaPtr replica) : replica_(std::move(replica)) { ++replica_->busy; }
  Occupation(const Occupation&) = delete;
  ~Occupation() { --replica_->busy; }

 private:
  ReplicaPtr replica_;
};

// The servers that took one request and then broke. It may be what broke them.
class Breaks {
 public:
  void note(const ReplicaPtr& server) {
    if (server->role == Replica::Role::kBalancer || std::ranges::count(servers_, server) == 0)
      servers_.push_back(server);
  }
  [[nodiscard]] bool forbid_another() const { return servers_.size() >= 2; }

 private:
  Replicas servers_;
};

}  // namespace cled::serving

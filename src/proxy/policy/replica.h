#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include "proxy/policy/upstream.h"

namespace cled::proxy {

// A server that answers, with what routing needs to know of it. Thread-safe.
struct Replica {
  using Time = std::chrono::steady_clock::time_point;

  enum class Role {
    kMember,
    kFallback,
    kBalancer,  // It names the replica of each reply in a header.
    kBehind,    // One of those. Its upstream is the balancer's, under its own name.
  };

  Replica(Upstream where, Role part) : upstream(std::move(where)), role(part) {}

  // Whether it is one of the pool's like replicas, which are compared with each other.
  [[nodiscard]] bool is_peer() const { return role == Role::kMember || role == Role::kBehind; }

  const Upstream upstream;
  const Role role;
  const std::string name = upstream.name();

  std::atomic<int> busy = 0;                 // Requests under way.
  std::atomic<Time> resting_until = Time();  // It kept a re-run waiting.
  // Health sets these.
  std::atomic<bool> down = false;
  std::atomic<bool> sick = false;
  std::atomic<bool> out = false;            // Sick, and taken out of service for it.
  std::atomic<Time> left_service = Time();  // When it last went down or out.
  std::atomic<Time> last_heard = Time();
};

using ReplicaPtr = std::shared_ptr<Replica>;
using Replicas = std::vector<ReplicaPtr>;

// Counts a request against a replica for as long as it lives.
class Occupation {
 public:
  explicit Occupation(ReplicaPtr replica) : replica_(std::move(replica)) { ++replica_->busy; }
  Occupation(const Occupation&) = delete;
  ~Occupation() { --replica_->busy; }

 private:
  ReplicaPtr replica_;
};

}  // namespace cled::proxy

#pragma once

#include <chrono>
#include <cstdint>
#include <mutex>
#include <unordered_map>

namespace cled::proxy {

// A token bucket against retry storms. It fills with each request, and also with time, so that a
// quiet server always re-runs. Its lower half is kept from whoever has taken most, so that one
// client's storm costs the others nothing. Thread-safe.
class RerunCap {
 public:
  using Time = std::chrono::steady_clock::time_point;

  static constexpr double kBurst = 50;
  static constexpr double kPerSecond = 1;

  explicit RerunCap(double share_of_requests) : per_request_(share_of_requests) {}

  void count_request();
  // As in Sender. Owners are weighed against each other, and so are the users of one owner.
  bool take(std::uint64_t owner, std::uint64_t user, Time now);

 private:
  struct Owner {
    double taken = 0;
    std::unordered_map<std::uint64_t, double> users;
  };

  [[nodiscard]] bool is_modest(std::uint64_t owner, std::uint64_t user) const;
  void fade();

  double per_request_;
  std::mutex mutex_;
  double tokens_ = 2 * kBurst;
  Time filled_;
  // Of the recent re-runs.
  std::unordered_map<std::uint64_t, Owner> owners_;
  int since_fading_ = 0;
};

}  // namespace cled::proxy

#pragma once

#include <algorithm>
#include <chrono>
#include <mutex>

namespace cled::proxy {

// A token bucket against retry storms. It fills with each request, and also with time, so that a
// quiet server always re-runs. Thread-safe.
class RerunCap {
 public:
  static constexpr double kBurst = 50;
  static constexpr double kPerSecond = 1;

  explicit RerunCap(double share_of_requests) : per_request_(share_of_requests) {}

  void count_request() {
    const std::lock_guard lock(mutex_);
    tokens_ = std::min(kBurst, tokens_ + per_request_);
  }

  bool take(std::chrono::steady_clock::time_point now) {
    const std::lock_guard lock(mutex_);
    const std::chrono::duration<double> passed = std::max(now, filled_) - filled_;
    filled_ = std::max(now, filled_);
    tokens_ = std::min(kBurst, tokens_ + passed.count() * kPerSecond);
    if (tokens_ < 1) return false;
    tokens_ -= 1;
    return true;
  }

 private:
  double per_request_;
  std::mutex mutex_;
  double tokens_ = kBurst;
  std::chrono::steady_clock::time_point filled_;
};

}  // namespace cled::proxy

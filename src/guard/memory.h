#pragma once

#include <cstdint>
#include <deque>
#include <mutex>
#include <optional>
#include <string>

#include "base/random.h"
#include "fleet/recent.h"
#include "fleet/sender.h"
#include "guard/fixed_outputs.h"

// What guards remember from one request to the next. All of it is thread-safe.
namespace cled::serving {

// A token bucket against retry storms. It fills with each request, and also with time, so that a
// quiet server always re-runs. A client that took many of the latest re-runs leaves half of it.
class RerunCap {
 public:
  static constexpr std::size_t kBurst = 50;

  explicit RerunCap(double share_of_requests) : per_request_(share_of_requests) {}

  void count_request();
  bool take(std::uint64_t client, Time now);

 private:
  double per_request_;
  std::mutex mutex_;
  double tokens_ = 2 * kBurst;
  Time filled_;
  std::deque<std::uint64_t> takers_;
};

// A salt only steps around a cache's bad entry, so a conversation keeps it for its later turns.
class Salts {
 public:
  void renew(const Question& question, const Sender& sender, Random& chance, Time now);
  void forget(const Question& question, const Sender& sender);
  std::optional<std::string> find(const Question& question, const Sender& sender, Time now);

 private:
  Recent<std::string> salts_{std::chrono::hours(24)};
};

struct Memory {
  explicit Memory(double rerun_share) : rerun_cap(rerun_share) {}

  RerunCap rerun_cap;
  Salts salts;
  FixedOutputs fixed_outputs;
};

}  // namespace cled::serving

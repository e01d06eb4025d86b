#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "proxy/policy/health.h"
#include "proxy/policy/recent.h"
#include "proxy/wire/question.h"

namespace cled::proxy {

// Which upstream gets a request. Upstream 0 is the primary. Thread-safe.
class Routing {
 public:
  using Time = Health::Time;
  using Duration = Time::duration;

  // `health` must outlive it.
  Routing(std::size_t upstreams, Health& health) : health_(health), resting_until_(upstreams) {}

  // Both give upstreams to try in turn until one answers.
  std::vector<std::size_t> for_first_answer(const Question& question, std::string_view credentials,
                                            Time now);
  std::vector<std::size_t> for_rerun(const Question& question, std::size_t first, Time now);
  // For a request about a stored response.
  std::size_t for_response(std::string_view id, std::string_view credentials);

  void note_served(std::size_t upstream, const Question& question, std::string_view credentials);
  void note_stored(std::size_t upstream, std::string_view id, std::string_view credentials);
  // It kept a re-run waiting, so the next ones pass it by.
  void note_stall(std::size_t upstream, Time now);
  // How long a good reply took to give its first text.
  void note_wait(bool streamed, Duration wait);

  // Whether the primary has accepted these credentials lately. Only their requests may go around
  // it, or a sick primary would open the others to anyone.
  bool admits(const Question& question, std::string_view credentials);
  // The longest of the recent waits.
  Duration longest_wait(bool streamed);

 private:
  struct Home {
    std::size_t upstream;
    std::string owner;  // A digest of the credentials.
  };

  std::size_t home_of(std::string_view id);

  Health& health_;
  Recent<bool> admitted_{std::chrono::minutes(10)};
  Recent<Home> homes_{std::chrono::hours(24)};  // Of those on fallbacks, by a digest of the id.
  std::mutex mutex_;
  std::vector<Time> resting_until_;
  std::array<Duration, 2> longest_waits_{};  // Whole, and streamed.
};

}  // namespace cled::proxy

#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <mutex>
#include <vector>

namespace cled::proxy {

// Which upstreams are sick, and so whom to ask. Upstream 0 is the primary. Thread-safe.
class Health {
 public:
  using Time = std::chrono::steady_clock::time_point;
  using OnChange = std::function<void(std::size_t upstream, bool sick)>;

  enum class Finding {
    kClean,
    kFlagged,
    kCleanElsewhere,  // Flagged, and another upstream answered the same request well.
  };

  Health(std::size_t upstreams, OnChange on_change)
      : states_(upstreams), on_change_(std::move(on_change)) {}

  // Of a first answer, judged with this budget.
  void record(std::size_t upstream, Finding finding, double budget, Time now);

  // Both give upstreams to try in turn until one answers.
  std::vector<std::size_t> for_first_answer(Time now);
  std::vector<std::size_t> for_rerun(std::size_t flagged_upstream);

 private:
  struct State {
    bool sick = false;
    double excess_flags = 0;
    int clean_in_a_row = 0;
    Time next_probe;
  };

  std::mutex mutex_;
  std::vector<State> states_;
  OnChange on_change_;
};

}  // namespace cled::proxy

#include "proxy/policy/health.h"

#include <algorithm>
#include <numeric>

namespace cled::proxy {
namespace {

constexpr double kExcessOfTheSick = 4.5;
constexpr int kCleanToRecover = 20;
constexpr std::chrono::seconds kProbeInterval{5};

}  // namespace

// A cumulative sum of the flags beyond four times the budget. Flags that a re-run elsewhere
// repeats come from the requests, not from the machine.
void Health::record(std::size_t upstream, Finding finding, double budget, Time now) {
  const std::lock_guard lock(mutex_);
  State& state = states_[upstream];
  const double tolerated = std::clamp(4 * budget, 0.05, 0.75);
  const double flags = finding == Finding::kCleanElsewhere ? 1 : 0;
  state.excess_flags = std::max(0.0, state.excess_flags + flags - tolerated);
  state.clean_in_a_row =
      finding == Finding::kClean ? std::min(kCleanToRecover, state.clean_in_a_row + 1) : 0;
  state.next_probe = finding == Finding::kClean ? now : now + kProbeInterval;

  const bool sick =
      state.sick ? state.clean_in_a_row < kCleanToRecover : state.excess_flags >= kExcessOfTheSick;
  if (sick == state.sick) return;
  state.sick = sick;
  state.excess_flags = 0;
  on_change_(upstream, sick);
}

std::vector<std::size_t> Health::for_first_answer(Time now) {
  const std::lock_guard lock(mutex_);
  std::vector<std::size_t> order;
  for (std::size_t i = 0; i < states_.size(); ++i) {
    State& state = states_[i];
    if (state.sick && now >= state.next_probe) {
      state.next_probe = now + kProbeInterval;
      order = {i};
      break;
    }
    if (states_.front().sick && !state.sick) order.push_back(i);
  }
  if (order.empty() || order.back() != 0) order.push_back(0);
  return order;
}

std::vector<std::size_t> Health::for_rerun(std::size_t flagged_upstream) {
  const std::lock_guard lock(mutex_);
  std::vector<std::size_t> order(states_.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t i) {
    return std::tuple(states_[i].sick, i == flagged_upstream, i);
  });
  return order;
}

}  // namespace cled::proxy

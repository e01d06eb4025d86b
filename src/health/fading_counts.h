#pragma once

#include <algorithm>
#include <array>
#include <bitset>
#include <cmath>
#include <cstddef>
#include <cstdint>

namespace cled::health {

// What may count against an answer: event 0 is a flag, and the others are scores from these up.
inline constexpr std::array<float, 5> kLeastScores = {0, 0.1F, 0.5F, 0.9F, 0.99F};
inline constexpr std::size_t kEvents = kLeastScores.size();
using Events = std::bitset<kEvents>;

// Counts that fade by a factor of e over `span` steps.
struct FadingCounts {
  double answers = 0;
  std::array<double, kEvents> hits{};
  std::uint64_t step = 0;

  void fade_to(std::uint64_t now, double span) {
    const double kept = std::exp(-static_cast<double>(now - step) / span);
    answers *= kept;
    for (double& count : hits) count *= kept;
    step = now;
  }

  void add(Events events) {
    ++answers;
    for (std::size_t event = 0; event < kEvents; ++event) hits[event] += events[event] ? 1 : 0;
  }

  [[nodiscard]] FadingCounts without(FadingCounts part) const {
    part.answers = std::max(0.0, answers - part.answers);
    for (std::size_t event = 0; event < kEvents; ++event)
      part.hits[event] = std::max(0.0, hits[event] - part.hits[event]);
    return part;
  }

  [[nodiscard]] double share(std::size_t event) const { return hits[event] / (answers + 1); }

  // About two standard errors above it.
  [[nodiscard]] double at_most(std::size_t event) const {
    return (hits[event] + 2 * std::sqrt(hits[event]) + 3) / (answers + 3);
  }

  // Less what a stray event or two would add to a short tally.
  [[nodiscard]] double at_least(std::size_t event) const {
    return std::max(0.0, hits[event] - 1.5) / (answers + 1);
  }
};

}  // namespace cled::health

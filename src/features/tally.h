#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "features/signals.h"

namespace cled::features {

// Counts within a window, and turns them into rates that fade with distance.
class Tally {
 public:
  std::int32_t& operator[](Rate rate) { return counts_[index_of(rate)]; }

  // Ends a window of so many bytes, and writes the rates of `signals`.
  void close(std::size_t bytes, Signals& signals);

 private:
  std::array<std::int32_t, kRateCount> counts_{};
  std::array<std::array<float, kRateCount>, kScales.size()> sums_{};
  std::array<float, kScales.size()> bytes_{};
};

}  // namespace cled::features

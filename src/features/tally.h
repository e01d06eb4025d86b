#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "features/signals.h"

namespace cled::features {

// Counts within a window, and turns them into rates that fade with distance.
class Tally {
 public:
  template <typename Number = int>
  void add(Rate rate, Number amount = 1) {
    counts_[rate.at] += static_cast<std::int32_t>(amount);
  }

  // Ends a window of so many bytes, and writes the rates of `signals`.
  void close(std::size_t bytes, Signals& signals);

  bool operator==(const Tally&) const = default;

 private:
  std::array<std::int32_t, kRateSlots> counts_{};
  std::array<std::array<float, kRateSlots>, kScales.size()> sums_{};
  std::array<float, kScales.size()> bytes_{};
};

}  // namespace cled::features

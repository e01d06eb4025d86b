#pragma once

#include <array>
#include <cstddef>
#include <string_view>

namespace cled::features {

// The last `period + matched` bytes of a text repeat with that period.
struct Loop {
  std::size_t period = 0;
  std::size_t matched = 0;

  [[nodiscard]] float copies() const {
    return period == 0 ? 1 : 1 + static_cast<float>(matched) / static_cast<float>(period);
  }
};

// The longest one at the end of `history` with a short period, or with one of these. A loop has at
// least 8 matched bytes, and at most 1,024 are counted.
Loop loop_at_end(std::string_view history, const std::array<std::size_t, 3>& likely_periods);

inline constexpr std::size_t kLeastEndLoopBytes = 32;
inline constexpr std::size_t kLeastEndLoopCopies = 4;
inline constexpr std::size_t kLongestEndLoopPeriod = 256;  // The rules see longer ones.

// The longest loop that ends `history` and has so many bytes and copies, if there is one.
Loop end_loop(std::string_view history);

}  // namespace cled::features

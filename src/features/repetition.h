#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>

#include "text/keys.h"

namespace cled::features {

// Where some hundreds of keys were last seen.
class Recency {
 public:
  static constexpr std::uint32_t kNever = 0xFFFF;
  static constexpr std::size_t kSlots = 512;

  // Gives how many bytes ago the key was noted, modulo 65,536, or kNever.
  std::uint32_t note(text::Key key, std::size_t offset) {
    // With the offset above a tag, the difference is a distance if and only if the tags are equal.
    const auto now = static_cast<std::uint32_t>(offset << 16 | key >> 48 | 1);
    const std::uint32_t before = std::exchange(slots_[key % kSlots], now);
    return std::min(std::rotr(now - before, 16), kNever);
  }

 private:
  std::array<std::uint32_t, kSlots> slots_{};
};

// The same, and how often in a row each key came back soon.
class Streaks {
 public:
  struct Sighting {
    std::uint32_t distance;  // As Recency::note gives it.
    std::uint32_t streak;    // At most 15.
  };

  Sighting note(text::Key key, std::size_t offset) {
    constexpr std::uint32_t kSoon = 120;
    const std::uint32_t distance = recency_.note(key, offset);
    std::uint16_t& streak = streaks_[key % Recency::kSlots];
    streak = (streak + (streak < 15)) * (distance <= kSoon);
    return {distance, streak};
  }

 private:
  Recency recency_;
  std::array<std::uint16_t, Recency::kSlots> streaks_{};
};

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

}  // namespace cled::features

#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "text/keys.h"

namespace cled::features {

// Repeats within so many bytes are close.
inline constexpr std::uint16_t kCloseBytes = 96;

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

}  // namespace cled::features

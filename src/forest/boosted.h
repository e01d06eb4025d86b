#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace cled::forest {

// Keeps the order of values from 0 up, and puts negative ones above them all.
constexpr std::uint32_t ordinal(float value) { return std::bit_cast<std::uint32_t>(value); }

// An ordinal whose lowest byte is a feature's index. A row goes right if its own is greater.
using Split = std::uint32_t;
constexpr std::size_t feature_of(Split split) { return static_cast<std::uint8_t>(split); }
constexpr Split split_on(std::size_t feature, std::uint32_t above) {
  return (above & ~0xFFU) | static_cast<std::uint8_t>(feature);
}

// Complete trees of one depth, whose leaves add up to log-odds. They come in stages, and a row
// whose sum is below a stage's floor after it goes no further: most text is plainly healthy.
struct Boosted {
  static constexpr std::size_t kStage = 8;
  static constexpr std::uint32_t kMaxDepth = 10;

  std::uint32_t depth = 0;
  float base = 0;
  std::vector<float> floors;  // One a stage.
  // Both have 2^depth a tree. Split 0 is unused, and the children of split i are 2i and 2i + 1.
  std::vector<Split> splits;
  std::vector<float> leaves;

  // Throws Error unless margin() is safe and finite on rows of so many features.
  void validate(std::size_t feature_count) const;

  // With `thorough`, no floor stops the row: rare evidence may count only in late stages.
  [[nodiscard]] float margin(std::span<const float> row, bool thorough = false) const;

  bool operator==(const Boosted&) const = default;
};

}  // namespace cled::forest

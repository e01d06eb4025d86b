#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace cled::forest {

// Keeps the order of values from 0 up, and puts negative ones above them all.
constexpr std::uint32_t ordinal(float value) { return std::bit_cast<std::uint32_t>(value); }

// Complete trees of one depth, whose leaves add up to log-odds. They come in stages, and a row
// whose sum is below a stage's floor after it goes no further: most text is plainly healthy.
struct Boosted {
  static constexpr std::size_t kStage = 8;
  static constexpr std::uint32_t kMaxDepth = 10;

  std::uint32_t depth = 1;
  float base = 0;
  std::vector<float> floors{};  // One a stage.
  // These have 2^depth a tree. Split 0 is unused. From split i, a row goes on to 2i + 1 if the
  // ordinal of its feature is above the threshold, and otherwise to 2i.
  std::vector<std::uint16_t> features{};
  std::vector<std::uint32_t> thresholds{};
  std::vector<float> leaves{};

  // Throws Error unless margin() is safe and finite on rows of so many features.
  void validate(std::size_t feature_count) const;

  // With `thorough`, no floor stops the row: rare evidence may count only in late stages.
  [[nodiscard]] float margin(std::span<const float> row, bool thorough = false) const;

  bool operator==(const Boosted&) const = default;
};

}  // namespace cled::forest

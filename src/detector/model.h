#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "forest/forest.h"

namespace cled::detail {

inline constexpr std::uint32_t kMillion = 1'000'000;

// At most `per_million` of healthy texts score above `score`.
struct Quantile {
  std::uint32_t per_million;
  float score;

  bool operator==(const Quantile&) const = default;
};

struct Calibration {
  std::uint64_t healthy_texts = 0;
  std::vector<Quantile> quantiles;  // At least one; finest first.

  bool operator==(const Calibration&) const = default;
};

// All that a detector file holds.
struct DetectorModel {
  std::vector<std::size_t> features;  // Indices of features::kFeatures, in the forest's order.
  forest::Forest forest;
  Calibration calibration;

  [[nodiscard]] float score(std::string_view text) const;
};

}  // namespace cled::detail

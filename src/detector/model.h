#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <variant>
#include <vector>

#include "cled/detector.h"
#include "forest/boosted.h"
#include "forest/forest.h"

namespace cled::detail {

inline constexpr std::uint32_t kMillion = 1'000'000;
inline constexpr std::uint32_t kStrictPerMillion = 200;
inline constexpr float kUnreachable = 2;  // As a threshold.

// At most `per_million` of healthy texts score above `score`.
struct Quantile {
  std::uint32_t per_million;
  float score;

  bool operator==(const Quantile&) const = default;
};

struct Calibration {
  std::uint64_t healthy_texts = 0;
  std::vector<Quantile> quantiles;  // At least one; finest first.
  float strict = kUnreachable;      // Higher scores raise the strict alarm.

  bool operator==(const Calibration&) const = default;
};

// The paper's method.
struct WholeText {
  std::vector<std::size_t> features;  // Indices of features::kFeatures, in the forest's order.
  forest::Forest forest;
};

// Both read features::Signals.
struct Windowed {
  forest::Boosted running;  // At the end of each window.
  forest::Boosted closing;  // At the end of the text.
};

using Scorer = std::variant<WholeText, Windowed>;

float score(const Scorer& scorer, std::string_view text, std::string_view prompt,
            const Ending& ending);

// Scores from `flagged` up are flagged, and those of them above `strict` strictly.
struct Levels {
  float flagged = kUnreachable;
  float strict = kUnreachable;
};

// All that a detector file holds.
struct DetectorModel {
  Scorer scorer;
  Calibration calibration;

  [[nodiscard]] Levels levels(float threshold) const { return {threshold, calibration.strict}; }
};

}  // namespace cled::detail

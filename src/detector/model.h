#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <optional>
#include <string_view>
#include <variant>
#include <vector>

#include "cled/detector.h"
#include "features/sign.h"
#include "forest/boosted.h"
#include "forest/forest.h"
#include "rules/rules.h"

namespace cled::detail {

inline constexpr std::uint32_t kMillion = 1'000'000;
inline constexpr std::uint32_t kStrictPerMillion = 200;
inline constexpr float kUnreachable = 2;  // As a threshold.
inline constexpr float kCertain = 1;      // The score that a rule gives.
inline constexpr float kLikely = 0.9F;    // And the least that a sign does.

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

  // That of the coarsest budget within this one, if there is any.
  [[nodiscard]] std::optional<float> score_at(std::uint32_t per_million) const {
    const auto coarser =
        std::ranges::upper_bound(quantiles, per_million, {}, &Quantile::per_million);
    if (coarser == quantiles.begin()) return std::nullopt;
    return std::prev(coarser)->score;
  }

  bool operator==(const Calibration&) const = default;
};

// The paper's method.
struct WholeText {
  std::vector<std::size_t>
      features;  // Indices of features::paper::kFeatures, in the forest's order.
  forest::Forest forest;
};

// The trees read the slots of features::Signals.
struct Windowed {
  forest::Boosted running;  // At the end of each window.
  forest::Boosted closing;  // At the end of the text.
  // Format 2 has none of the following, and reads all text as it stands.
  forest::Boosted looping{};  // In place of `closing`, if the text ends in a loop. May be empty.
  rules::RuleSet rules{};
  features::Signs signs{};
  std::size_t markup_rows = 0;
  bool reads_retired = false;  // Some tree reads a retired feature.

  [[nodiscard]] bool is_of_format_2() const { return markup_rows == 0; }
};

using Scorer = std::variant<WholeText, Windowed>;

float score(const Scorer& scorer, std::string_view text, std::string_view prompt,
            const Ending& ending, Channel channel = Channel::kContent);

// Whether it has rules, and thresholds for each channel.
bool knows_channels(const Scorer& scorer);

// Scores from `flagged` up are flagged, and those of them above `strict` strictly.
struct Levels {
  float flagged = kUnreachable;
  float strict = kUnreachable;
};

// All that a detector file holds.
struct DetectorModel {
  Scorer scorer;
  Calibration calibration;  // For content, and for any channel with none of its own.
  std::map<Channel, Calibration> of_other_channels{};  // They support the same budgets.

  [[nodiscard]] const Calibration& calibration_of(Channel channel) const {
    const auto own = of_other_channels.find(channel);
    return own == of_other_channels.end() ? calibration : own->second;
  }
  [[nodiscard]] Levels levels(float threshold, Channel channel) const {
    return {threshold, calibration_of(channel).strict};
  }
};

}  // namespace cled::detail

#include "training/warnings.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/percent.h"
#include "training/calibration.h"
#include "training/evaluation.h"

namespace cled::training {

std::vector<std::string> warnings_of_budgets(const Detector& detector) {
  std::vector<std::string> warnings;
  const double finest = detector.finest_budget().share;
  const double finest_usual = kRecomputationRates.front();
  if (finest > finest_usual) {
    warnings.push_back(fmt::format(
        "too few healthy texts to support budgets below {}; the default budget is {}. `cled "
        "calibrate` needs {} healthy texts for 0.5%, and {} for {}",
        percent(finest), percent(detector.default_budget().share), healthy_texts_for(0.005),
        healthy_texts_for(finest_usual), percent(finest_usual)));
  }
  if (detector.threshold() > 1) {
    warnings.emplace_back(
        "so many of the healthy texts have the top score that the default budget flags nothing; "
        "look for blank or corrupted ones among them with `cled check --threshold 1`");
  }
  return warnings;
}

// Unread traffic may hold broken answers, and a few of those lift every threshold over the faults.
std::vector<std::string> warnings_of_calibration(const Detector& detector, const Detector& original,
                                                 const ChannelScores& scores,
                                                 std::size_t left_out) {
  constexpr double kTimesTheBudget = 5;
  std::vector<std::string> warnings = warnings_of_budgets(detector);
  const std::size_t healthy = scores.pooled().healthy.size();
  std::ptrdiff_t flagged = -static_cast<std::ptrdiff_t>(left_out);
  for (const Channel channel : kChannels) {
    flagged += std::ranges::count_if(
        scores[channel].healthy,
        [threshold = original.threshold({}, channel)](float score) { return score >= threshold; });
  }
  const double expected = original.default_budget().share * static_cast<double>(healthy);
  if (static_cast<double>(flagged) > kTimesTheBudget * std::max(expected, 1.0)) {
    warnings.push_back(fmt::format(
        "the old thresholds flag {} of these {} texts, and the new ones let such texts pass. See "
        "them with `cled check`; if some are broken, remove those and calibrate again",
        flagged, healthy));
  }
  return warnings;
}

}  // namespace cled::training

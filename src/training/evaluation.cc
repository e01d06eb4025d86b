#include "training/evaluation.h"

#include <algorithm>

namespace cled::training {
namespace {

double at_or_above(const std::vector<float>& sorted, float score) {
  return static_cast<double>(sorted.end() - std::ranges::lower_bound(sorted, score));
}

double above(const std::vector<float>& sorted, float score) {
  return static_cast<double>(sorted.end() - std::ranges::upper_bound(sorted, score));
}

void set_rates(Evaluation& result, double caught, double false_alarms) {
  const auto healthy = static_cast<double>(result.healthy);
  const auto corrupted = static_cast<double>(result.corrupted);
  result.accuracy = (caught + healthy - false_alarms) / (healthy + corrupted);
  result.recall = caught / corrupted;
  result.false_positive_rate = false_alarms / healthy;
}

}  // namespace

Evaluation evaluate(Scores scores, float threshold) {
  require_both_classes(scores.healthy.size(), scores.corrupted.size());
  std::ranges::sort(scores.healthy);
  std::ranges::sort(scores.corrupted);
  const auto healthy = static_cast<double>(scores.healthy.size());
  const auto corrupted = static_cast<double>(scores.corrupted.size());

  Evaluation result;
  result.healthy = scores.healthy.size();
  result.corrupted = scores.corrupted.size();
  result.threshold = threshold;
  set_rates(result, at_or_above(scores.corrupted, threshold),
            at_or_above(scores.healthy, threshold));

  double pairs_in_order = 0;  // A tie counts half.
  for (const float score : scores.healthy) {
    pairs_in_order += (above(scores.corrupted, score) + at_or_above(scores.corrupted, score)) / 2;
  }
  result.auroc = pairs_in_order / (healthy * corrupted);

  for (const double rate : kRecomputationRates) {
    const auto allowed = static_cast<std::size_t>(rate * healthy + 1e-9);
    const float highest_passed = scores.healthy[scores.healthy.size() - 1 - allowed];
    result.detection.push_back(
        {rate, above(scores.corrupted, highest_passed) / corrupted, allowed > 0});
  }
  return result;
}

Evaluation evaluate(const ChannelScores& scores, const Detector& detector,
                    const Sensitivity& sensitivity) {
  Evaluation result = evaluate(scores.pooled(), detector.threshold(sensitivity));
  std::ptrdiff_t caught = 0;
  std::ptrdiff_t false_alarms = 0;
  for (const Channel channel : kChannels) {
    const auto flagged = [threshold = detector.threshold(sensitivity, channel)](float score) {
      return score >= threshold;
    };
    caught += std::ranges::count_if(scores[channel].corrupted, flagged);
    false_alarms += std::ranges::count_if(scores[channel].healthy, flagged);
  }
  set_rates(result, static_cast<double>(caught), static_cast<double>(false_alarms));
  return result;
}

}  // namespace cled::training

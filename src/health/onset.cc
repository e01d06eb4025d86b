#include "health/onset.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace cled::health {

std::size_t onset_in(const std::vector<bool>& events, double before) {
  // The likelihood of each start, with a uniform prior on the share after it.
  std::vector<double> weights(events.size());
  double hits = 0;
  double misses = 0;
  double log_after = 0;
  for (std::size_t start = events.size(); start-- > 0;) {
    double& count = events[start] ? hits : misses;
    log_after += std::log((count + 1) / (hits + misses + 2));
    ++count;
    weights[start] = log_after - hits * std::log(before) - misses * std::log1p(-before);
  }
  const double most = *std::ranges::max_element(weights);
  for (double& weight : weights) weight = std::exp(weight - most);
  std::partial_sum(weights.begin(), weights.end(), weights.begin());
  return std::ranges::lower_bound(weights, weights.back() / 2) - weights.begin();
}

}  // namespace cled::health

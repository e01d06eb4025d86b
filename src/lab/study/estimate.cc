#include "lab/study/estimate.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>

#include "base/random.h"

namespace cled::lab::study {
namespace {

constexpr std::size_t kResamples = 1000;
constexpr double kTail = 0.025;

Estimate with_interval(double value, std::vector<double> draws) {
  std::erase_if(draws, [](double draw) { return std::isnan(draw); });
  if (draws.empty()) return {value, value, value};
  std::ranges::sort(draws);
  const auto cut = static_cast<std::size_t>(kTail * static_cast<double>(draws.size()));
  return {value, draws[cut], draws[draws.size() - 1 - cut]};
}

}  // namespace

void to_json(Json& json, const Estimate& estimate) {
  if (std::isnan(estimate.value)) return;
  json = {{"value", estimate.value}, {"low", nullptr}, {"high", nullptr}};
  constexpr double kRounding = 1e-12;
  if (estimate.high - estimate.low > kRounding)
    json.update({{"low", estimate.low}, {"high", estimate.high}});
}

std::vector<Estimate> resample(const std::vector<std::size_t>& strata, const Measure& measure) {
  std::vector<std::size_t> units(std::reduce(strata.begin(), strata.end()));
  std::iota(units.begin(), units.end(), 0);
  const std::vector<double> values = measure(units);

  std::vector<std::vector<double>> draws(values.size());
  Random random(0);
  for (std::size_t round = 0; round < kResamples; ++round) {
    std::size_t first = 0;
    for (const std::size_t size : strata) {
      for (std::size_t i = 0; i < size; ++i) units[first + i] = first + random.below(size);
      first += size;
    }
    const std::vector<double> drawn = measure(units);
    for (std::size_t i = 0; i < drawn.size(); ++i) draws[i].push_back(drawn[i]);
  }
  std::vector<Estimate> estimates(values.size());
  std::ranges::transform(values, draws, estimates.begin(), with_interval);
  return estimates;
}

Estimate as_share(Estimate resampled, double trials) {
  constexpr double kZ = 1.959964;
  const double share = resampled.value;
  const double middle = (share * trials + kZ * kZ / 2) / (trials + kZ * kZ);
  const double half =
      kZ * std::sqrt(trials * share * (1 - share) + kZ * kZ / 4) / (trials + kZ * kZ);
  return {share, std::min(resampled.low, std::max(0.0, middle - half)),
          std::max(resampled.high, std::min(1.0, middle + half))};
}

double trials_in(std::span<const double> sizes) {
  const double sum = std::reduce(sizes.begin(), sizes.end());
  return sum * sum / std::inner_product(sizes.begin(), sizes.end(), sizes.begin(), 0.0);
}

Estimate mean_of(std::vector<Fraction> units) {
  std::erase_if(units, [](const Fraction& unit) { return unit.whole == 0; });
  return resample({units.size()}, [&](std::span<const std::size_t> drawn) {
    Fraction sum;
    for (const std::size_t unit : drawn) {
      sum.part += units[unit].part;
      sum.whole += units[unit].whole;
    }
    return std::vector{sum.part / sum.whole};
  })[0];
}

Estimate rate_of(const std::vector<Fraction>& units) {
  std::vector<double> sizes(units.size());
  std::ranges::transform(units, sizes.begin(), &Fraction::whole);
  return as_share(mean_of(units), trials_in(sizes));
}

}  // namespace cled::lab::study

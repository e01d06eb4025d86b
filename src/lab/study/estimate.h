#pragma once

#include <cstddef>
#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <span>
#include <vector>

// 95% confidence intervals. The outputs of one fault are much alike, so whole faults are resampled.
namespace cled::lab::study {

using Json = nlohmann::ordered_json;

// All three are NaN if there is nothing to measure, and that is null in JSON. An interval
// with no width says nothing, so there its ends are null.
struct Estimate {
  double value;
  double low;
  double high;
};
void to_json(Json& json, const Estimate& estimate);

// The percentile bootstrap. Units are numbered from 0, one stratum after another, and each stratum
// keeps its size. `measure` gets the drawn units, and gives the same quantities every time.
using Measure = std::function<std::vector<double>(std::span<const std::size_t> units)>;
std::vector<Estimate> resample(const std::vector<std::size_t>& strata, const Measure& measure);

// Widens the interval of a share to hold Wilson's score interval for so many independent trials.
// Resampling alone gives too narrow a one near 0 and 1, and none at all there.
Estimate as_share(Estimate resampled, double trials);

// How many independent trials units of these sizes are worth, if each one's outputs are all alike.
double trials_in(std::span<const double> sizes);

// Of one unit.
struct Fraction {
  double part = 0;
  double whole = 0;
};
Estimate mean_of(std::vector<Fraction> units);
// The same for a share.
Estimate rate_of(const std::vector<Fraction>& units);

}  // namespace cled::lab::study

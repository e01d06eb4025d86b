#pragma once

#include <cstddef>
#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <span>
#include <vector>

// 95% confidence intervals. The outputs of one fault are much alike, so whole faults are resampled.
namespace cled::lab::study {

using Json = nlohmann::ordered_json;

// All three are NaN if there is nothing to measure, and that is null in JSON.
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

// Of one unit.
struct Fraction {
  double part = 0;
  double whole = 0;
};
Estimate mean_of(std::vector<Fraction> units);
// The same for a share. Where resampling can only repeat 0 or 1, it has the exact binomial bound.
Estimate rate_of(const std::vector<Fraction>& units);

}  // namespace cled::lab::study

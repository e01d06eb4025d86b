#pragma once

#include <array>
#include <cstddef>
#include <string_view>
#include <vector>

#include "lab/faults/population.h"
#include "lab/quality/quality.h"

namespace cled::lab::study {

enum class Metric { kRouge1, kBleu, kExact };
inline constexpr std::array<std::string_view, 3> kMetricNames = {"rouge1", "bleu", "exact"};

inline double score_of(const Quality& quality, Metric metric) {
  if (metric == Metric::kExact) return quality.exact();
  return metric == Metric::kRouge1 ? quality.rouge1() : quality.bleu();
}

inline constexpr unsigned kTopExponentBit = 30;  // The paper's 1st.
inline constexpr unsigned kLowestExponentBit = 23;
inline constexpr unsigned kRaisedBits = 5;  // Of Table I, from the top.

// The size of a study. The paper has 1,000 trials, and takes all inputs for everything.
struct Design {
  Metric metric = Metric::kRouge1;

  // Section III: which bits and weights matter.
  std::size_t trials =
      24;  // Faults for each sign and exponent bit; the other experiments scale with it.
  std::size_t probe = 4;  // Those faults run on the first so many inputs.

  // Section V: the data set and the detector. With no relevant faults, all that is left out.
  std::size_t relevant = 100;
  std::size_t relevance_inputs = 1;  // A random fault is judged on so many.
  Selection sought{};                // It is one of these.
  std::size_t texts = 1000;          // Of each class.
  double fault_rate = 0.01;  // The share of served generations that a relevant fault strikes.
};

// The matrices that section III studies.
inline std::vector<Role> paper_roles() {
  return {Role::kQuery,
          Role::kKey,
          Role::kValue,
          Role::kOutput,
          Role::kActivated,
          Role::kGated,
          Role::kFeedForwardOutput};
}

}  // namespace cled::lab::study

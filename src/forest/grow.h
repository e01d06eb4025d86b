#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "forest/forest.h"

namespace cled::forest {

enum class Impurity { kGini, kEntropy };

// The defaults are the paper's Table V, and the meanings are scikit-learn's.
struct Settings {
  std::size_t trees = 50;
  std::size_t max_depth = 10;
  std::size_t features_per_split = 0;  // 0: the square root of the number of features.
  Impurity impurity = Impurity::kGini;
  bool bootstrap = true;
  std::size_t min_samples_leaf = 2;
  std::size_t min_samples_split = 10;
  std::size_t max_leaves = 0;  // 0: no limit.
  double min_impurity_decrease = 0;
  double min_weight_fraction_leaf = 0;

  bool operator==(const Settings&) const = default;
};

struct Samples {
  std::size_t feature_count = 0;
  std::vector<float> values;            // Row after row.
  std::vector<std::uint8_t> corrupted;  // 0 or 1, one a row.

  [[nodiscard]] std::size_t size() const { return corrupted.size(); }
  [[nodiscard]] std::span<const float> row(std::size_t index) const {
    return {&values[index * feature_count], feature_count};
  }
};

// Grows a forest on these rows, of which there is at least one, on all threads. Each tree's seed
// comes from `seed` and its index, so the number of threads changes nothing.
Forest grow(const Samples& samples, std::span<const std::size_t> rows, const Settings& settings,
            std::uint64_t seed);

}  // namespace cled::forest

#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "training/dataset.h"

namespace cled::training {

struct Split {
  std::vector<std::size_t> train;
  std::vector<std::size_t> test;
};

// The splits of a cross-validation over `rows`, with both classes spread evenly. In each, no group
// and no input is on both sides; a row that would put one there is on neither.
std::vector<Split> split_into_folds(const Dataset& dataset, std::span<const std::size_t> rows,
                                    std::size_t folds, std::uint64_t seed);

}  // namespace cled::training

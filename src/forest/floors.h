#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "forest/fit_tree.h"

namespace cled::forest {

// For each stage of the trees, a floor that nearly all these rows clear, and at least `lowest`.
std::vector<float> floors_under(std::span<const std::uint8_t* const> rows,
                                std::span<const BinnedTree> trees, float base, float lowest,
                                double lost_share);

}  // namespace cled::forest

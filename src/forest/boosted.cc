#include "forest/boosted.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <type_traits>

#include "cled/error.h"

namespace cled::forest {
namespace {

// A depth that is known when compiling makes every tree's place a constant.
template <typename Depth>
float walk(const Boosted& trees, Depth depth, const float* row, bool thorough) {
  constexpr std::size_t kStage = Boosted::kStage;
  const std::size_t width = std::size_t{1} << depth;
  float sum = trees.base;
  std::size_t at = 0;
  for (const float floor : trees.floors) {
    // A stage's trees are walked side by side, with no branch, so that their loads overlap.
    const std::uint16_t* const features = &trees.features[at];
    const std::uint32_t* const thresholds = &trees.thresholds[at];
    std::array<std::size_t, kStage> nodes;
    nodes.fill(1);
    for (std::uint32_t level = 0; level < depth; ++level) {
#pragma GCC unroll 8
      for (std::size_t tree = 0; tree < kStage; ++tree) {
        const std::size_t split = tree * width + nodes[tree];
        nodes[tree] = 2 * nodes[tree] + (ordinal(row[features[split]]) > thresholds[split] ? 1 : 0);
      }
    }
    float stage = 0;
#pragma GCC unroll 8
    for (std::size_t tree = 0; tree < kStage; ++tree)
      stage += trees.leaves[at + tree * width + nodes[tree] - width];
    sum += stage;
    if (sum < floor && !thorough) break;
    at += kStage * width;
  }
  return sum;
}

}  // namespace

void Boosted::validate(std::size_t feature_count) const {
  if (depth == 0 || depth > kMaxDepth || leaves.size() != features.size() ||
      leaves.size() != thresholds.size() || leaves.size() != floors.size() * (kStage << depth)) {
    throw Error("the boosted trees have an impossible shape");
  }
  const auto is_sane = [](float margin) { return std::abs(margin) <= 1000; };
  if (!is_sane(base) || !std::ranges::all_of(floors, is_sane) ||
      !std::ranges::all_of(leaves, is_sane))
    throw Error("a leaf is out of range");
  if (std::ranges::any_of(features, [&](std::size_t feature) { return feature >= feature_count; }))
    throw Error("a tree has an impossible split");
}

float Boosted::margin(std::span<const float> row, bool thorough) const {
  constexpr std::uint32_t kUsualDepth = 6;
  return depth == kUsualDepth ? walk(*this, std::integral_constant<std::uint32_t, kUsualDepth>(),
                                     row.data(), thorough)
                              : walk(*this, depth, row.data(), thorough);
}

}  // namespace cled::forest

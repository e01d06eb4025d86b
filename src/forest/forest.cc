#include "forest/forest.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "cled/error.h"

namespace cled::forest {
namespace {

// Trees walked side by side, so that their memory loads overlap.
constexpr std::size_t kGroup = 10;
// The feature that leaves read. Its value is below every leaf's, so they never step right.
constexpr std::uint32_t kLeafFeature = kMaxFeatures;

std::uint32_t checked_depth(const Tree& tree, std::size_t feature_count) {
  if (tree.empty()) throw Error("a tree has no nodes");
  std::vector<std::uint32_t> depths(tree.size());
  for (std::size_t i = 0; i < tree.size(); ++i) {
    const Node& node = tree[i];
    if (node.is_leaf()) {
      if (!(node.value >= 0 && node.value <= 1)) throw Error("a leaf is outside [0, 1]");
      continue;
    }
    if (node.left <= i || node.left >= tree.size() - 1 || node.feature >= feature_count ||
        !std::isfinite(node.value)) {
      throw Error("a tree has an impossible split");
    }
    for (const std::uint32_t child : {node.left, node.left + 1}) {
      depths[child] = std::max(depths[child], depths[i] + 1);
    }
  }
  return *std::ranges::max_element(depths);
}

}  // namespace

Forest::Forest(std::vector<Tree> trees, std::size_t feature_count) : trees_(std::move(trees)) {
  if (trees_.empty()) throw Error("the forest has no trees");
  if (feature_count > kMaxFeatures) throw Error("the forest has too many features");
  steps_.push_back({0, kLeafFeature});  // A leaf worth nothing, which fills the last group.
  group_depths_.resize((trees_.size() + kGroup - 1) / kGroup);
  roots_.resize(group_depths_.size() * kGroup);
  for (std::size_t t = 0; t < trees_.size(); ++t) {
    if (steps_.size() + trees_[t].size() > kMaxNodes) throw Error("the forest has too many nodes");
    std::uint32_t& depth = group_depths_[t / kGroup];
    depth = std::max(depth, checked_depth(trees_[t], feature_count));
    roots_[t] = static_cast<std::uint32_t>(steps_.size());
    for (const Node& node : trees_[t]) {
      const auto self = static_cast<std::uint32_t>(steps_.size());
      steps_.push_back({node.value, node.is_leaf() ? self << 8 | kLeafFeature
                                                   : (roots_[t] + node.left) << 8 | node.feature});
    }
  }
}

float Forest::predict(std::span<const float> row) const {
  std::array<float, kMaxFeatures + 1> values;
  std::copy(row.begin(), row.end(), values.begin());
  values[kLeafFeature] = -1;

  double sum = 0;
  for (std::size_t group = 0; group < group_depths_.size(); ++group) {
    std::array<std::uint32_t, kGroup> walks;
    std::copy_n(&roots_[group * kGroup], kGroup, walks.begin());
    for (std::uint32_t level = group_depths_[group]; level > 0; --level) {
#pragma GCC unroll 10
      for (std::uint32_t& at : walks) {
        const Step& step = steps_[at];
        at = (step.next_and_feature >> 8) + (values[step.next_and_feature & 0xFF] > step.value);
      }
    }
    for (const std::uint32_t at : walks) sum += steps_[at].value;
  }
  return static_cast<float>(sum / static_cast<double>(trees_.size()));
}

}  // namespace cled::forest

#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "forest/boost.h"

namespace cled::forest {

// The first and second derivatives of the loss by a margin.
struct Slope {
  float gradient = 0;
  float curvature = 0;
};

inline Slope operator+(Slope a, Slope b) {
  return {a.gradient + b.gradient, a.curvature + b.curvature};
}
inline Slope operator-(Slope a, Slope b) {
  return {a.gradient - b.gradient, a.curvature - b.curvature};
}

struct SlopedRow {
  const std::uint8_t* binned;
  Slope slope;
};

// Laid out as a tree of Boosted. A node that does not split sends every row left.
struct BinnedTree {
  struct Node {
    std::uint16_t feature = 0;
    std::uint8_t bin = Bins::kCount - 1;
  };
  std::vector<Node> nodes;
  std::vector<float> leaves;

  [[nodiscard]] std::size_t leaf_of(const std::uint8_t* binned) const {
    std::size_t at = 1;
    while (at < nodes.size()) at = 2 * at + (binned[nodes[at].feature] > nodes[at].bin ? 1 : 0);
    return at - nodes.size();
  }
};

// The tree over these features whose Newton step lowers the loss most, found greedily.
BinnedTree fit_tree(std::vector<SlopedRow> rows, std::span<const std::uint16_t> features,
                    const BoostSettings& settings);

}  // namespace cled::forest

#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace cled::forest {

inline constexpr std::size_t kMaxFeatures = 255;
inline constexpr std::size_t kMaxNodes = std::size_t{1} << 24;

// A split sends a row to the node `left` if row[feature] <= value, and otherwise to `left + 1`.
// A leaf has left == 0, and its value is the share of corrupted training rows that reached it.
struct Node {
  float value = 0;
  std::uint32_t feature = 0;
  std::uint32_t left = 0;

  [[nodiscard]] bool is_leaf() const { return left == 0; }
  bool operator==(const Node&) const = default;
};

// The root is first, and children come after their parent.
using Tree = std::vector<Node>;

// Immutable, so threads may share one.
class Forest {
 public:
  // Throws Error unless every walk ends in a leaf in [0, 1] and reads only features that exist.
  Forest(std::vector<Tree> trees, std::size_t feature_count);

  // The mean of the trees' leaves. `row` has one value a feature.
  [[nodiscard]] float predict(std::span<const float> row) const;

  [[nodiscard]] const std::vector<Tree>& trees() const { return trees_; }

 private:
  // A node in eight bytes. A leaf leads to itself, so a walk needs no branch.
  struct Step {
    float value;
    std::uint32_t next_and_feature;
  };

  std::vector<Tree> trees_;
  std::vector<Step> steps_;
  std::vector<std::uint32_t> roots_;
  std::vector<std::uint32_t> group_depths_;
};

}  // namespace cled::forest

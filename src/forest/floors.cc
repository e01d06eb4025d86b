#include "forest/floors.h"

#include <tbb/parallel_for.h>

#include <algorithm>

namespace cled::forest {
namespace {

constexpr std::size_t kLeastRows = 200;
// For rows unlike those that were learnt from.
constexpr float kClearance = 0.1F;
// Scores above this stay whole, so that even a large budget has texts in their true order.
constexpr float kHighest = -1.5F;

}  // namespace

std::vector<float> floors_under(std::span<const std::uint8_t* const> rows,
                                std::span<const BinnedTree> trees, float base, float lowest,
                                double lost_share) {
  std::vector<float> floors(trees.size() / Boosted::kStage, lowest);
  if (rows.size() < kLeastRows) return floors;
  std::vector<float> sums(rows.size(), base);
  for (std::size_t stage = 0; stage < floors.size(); ++stage) {
    tbb::parallel_for(std::size_t{0}, rows.size(), [&](std::size_t row) {
      for (const BinnedTree& tree : trees.subspan(stage * Boosted::kStage, Boosted::kStage))
        sums[row] += tree.leaves[tree.leaf_of(rows[row])];
    });
    std::vector<float> order = sums;
    const auto lost =
        order.begin() + static_cast<std::ptrdiff_t>(lost_share * static_cast<double>(rows.size()));
    std::ranges::nth_element(order, lost);
    floors[stage] = std::max(lowest, std::min(*lost - kClearance, kHighest));
  }
  return floors;
}

}  // namespace cled::forest

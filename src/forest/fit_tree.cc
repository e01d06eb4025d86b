#include "forest/fit_tree.h"

#include <tbb/parallel_invoke.h>

#include <algorithm>
#include <array>
#include <optional>

namespace cled::forest {
namespace {

constexpr float kRidge = 5;
constexpr float kMinCurvature = 0.3F;
constexpr float kMaxStep = 3;

// What keeps the leaves under a node in the order that the directions ask for.
struct Range {
  float low = -kMaxStep;
  float high = kMaxStep;

  [[nodiscard]] float step(Slope sum) const {
    return std::clamp(-sum.gradient / (sum.curvature + kRidge), low, high);
  }
  [[nodiscard]] float gain(Slope sum) const {
    const float taken = step(sum);
    return -taken * (2 * sum.gradient + taken * (sum.curvature + kRidge));
  }
};

using Histograms = std::vector<std::array<Slope, Bins::kCount>>;

class Fitter {
 public:
  Fitter(std::span<const std::uint16_t> features, const BoostSettings& settings)
      : features_(features), settings_(settings) {
    tree.nodes.resize(std::size_t{1} << settings.depth);
    tree.leaves.resize(tree.nodes.size());
  }

  [[nodiscard]] Histograms count(std::span<const SlopedRow> rows) const {
    Histograms histograms(features_.size());
    const auto count_some = [&](std::size_t from, std::size_t to) {
      for (std::size_t row = 0; row < rows.size(); ++row) {
        const std::uint8_t* const soon = rows[std::min(row + 8, rows.size() - 1)].binned;
        for (const std::size_t i : {from, (from + to) / 2, to - 1})
          __builtin_prefetch(soon + features_[i]);
        const auto [binned, slope] = rows[row];
        for (std::size_t i = from; i < to; ++i) {
          Slope& cell = histograms[i][binned[features_[i]]];
          cell = cell + slope;
        }
      }
    };
    const std::size_t half = (features_.size() + 1) / 2;
    tbb::parallel_invoke(
        [&] { count_some(0, half); },
        [&] { half < features_.size() ? count_some(half, features_.size()) : void(); });
    return histograms;
  }

  void grow(std::size_t node, std::span<SlopedRow> rows, Histograms histograms, Range range) {
    Slope total;
    for (const SlopedRow& row : rows) total = total + row.slope;
    const auto best =
        node < tree.nodes.size() ? best_split(histograms, total, range) : std::nullopt;
    if (!best) {
      while (node < tree.nodes.size()) node *= 2;
      tree.leaves[node - tree.nodes.size()] = settings_.learning_rate * range.step(total);
      return;
    }
    const BinnedTree::Node split = tree.nodes[node] = best->node;
    const auto middle = std::stable_partition(
        rows.begin(), rows.end(),
        [split](const SlopedRow& row) { return row.binned[split.feature] <= split.bin; });
    const std::array sides = {std::span(rows.begin(), middle), std::span(middle, rows.end())};

    std::array<Histograms, 2> counted;
    if (2 * node < tree.nodes.size()) {
      const std::size_t small = sides[0].size() < sides[1].size() ? 0 : 1;
      counted[small] = count(sides[small]);
      for (std::size_t i = 0; i < histograms.size(); ++i) {
        for (std::size_t bin = 0; bin < Bins::kCount; ++bin)
          histograms[i][bin] = histograms[i][bin] - counted[small][i][bin];
      }
      counted[1 - small] = std::move(histograms);
    }
    std::array ranges = {range, range};
    if (const int way = direction(split.feature); way != 0)
      ranges[way > 0 ? 0 : 1].high = ranges[way > 0 ? 1 : 0].low = best->midpoint;
    tbb::parallel_invoke([&] { grow(2 * node, sides[0], std::move(counted[0]), ranges[0]); },
                         [&] { grow(2 * node + 1, sides[1], std::move(counted[1]), ranges[1]); });
  }

  BinnedTree tree;

 private:
  struct Candidate {
    BinnedTree::Node node;
    float midpoint;  // Between the two sides' steps.
  };

  [[nodiscard]] int direction(std::size_t feature) const {
    return settings_.directions.empty() ? 0 : settings_.directions[feature];
  }

  [[nodiscard]] std::optional<Candidate> best_split(const Histograms& histograms, Slope total,
                                                    Range range) const {
    std::optional<Candidate> best;
    float best_gain = range.gain(total) + 0.1F;
    for (std::size_t i = 0; i < features_.size(); ++i) {
      const auto way = static_cast<float>(direction(features_[i]));
      Slope left;
      for (std::uint8_t bin = 0; bin < Bins::kCount - 1; ++bin) {
        left = left + histograms[i][bin];
        const Slope right = total - left;
        if (right.curvature < kMinCurvature) break;
        if (left.curvature < kMinCurvature || histograms[i][bin].curvature <= 0) continue;
        const float gain = range.gain(left) + range.gain(right);
        if (gain <= best_gain || way * (range.step(right) - range.step(left)) < 0) continue;
        best_gain = gain;
        best = {{features_[i], bin}, (range.step(left) + range.step(right)) / 2};
      }
    }
    return best;
  }

  std::span<const std::uint16_t> features_;
  const BoostSettings& settings_;
};

}  // namespace

BinnedTree fit_tree(std::vector<SlopedRow> rows, std::span<const std::uint16_t> features,
                    const BoostSettings& settings) {
  Fitter fitter(features, settings);
  fitter.grow(1, rows, fitter.count(rows), {});
  return std::move(fitter.tree);
}

}  // namespace cled::forest

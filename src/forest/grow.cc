#include "forest/grow.h"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <queue>
#include <tuple>
#include <utility>

#include "base/random.h"

namespace cled::forest {
namespace {

// A row that the bootstrap drew `weight` times.
struct Draw {
  std::size_t row;
  std::uint32_t weight;
  float value;  // Of the feature being tried.
};

struct Weights {
  double all = 0;
  double corrupted = 0;

  Weights operator-(const Weights& part) const {
    return {all - part.all, corrupted - part.corrupted};
  }
};

struct Split {
  double gain;  // The fall in impurity, times the node's weight.
  std::uint32_t feature;
  float threshold;
};

// A leaf that can be split.
struct Candidate {
  Split split;
  std::uint32_t node;
  std::size_t depth;
  std::span<Draw> draws;

  bool operator<(const Candidate& other) const {
    return std::tie(split.gain, other.node) < std::tie(other.split.gain, node);
  }
};

class TreeGrower {
 public:
  TreeGrower(const Samples& samples, std::span<const std::size_t> rows, const Settings& settings,
             Random random)
      : samples_(samples),
        settings_(settings),
        random_(random),
        total_weight_(static_cast<double>(rows.size())),
        features_(samples.feature_count) {
    std::iota(features_.begin(), features_.end(), 0);
    std::vector<std::uint32_t> weights(rows.size(), settings.bootstrap ? 0 : 1);
    if (settings.bootstrap) {
      for (std::size_t i = 0; i < rows.size(); ++i) ++weights[random_.below(rows.size())];
    }
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (weights[i] > 0) draws_.push_back({rows[i], weights[i], 0});
    }
  }

  // Best split first, which is what a limit on leaves means.
  Tree grow() && {
    add_leaf(draws_, 0);
    for (std::size_t leaves = 1; !candidates_.empty() && leaves != settings_.max_leaves; ++leaves) {
      const Candidate best = candidates_.top();
      candidates_.pop();
      const auto right =
          std::partition(best.draws.begin(), best.draws.end(), [&](const Draw& draw) {
            return samples_.row(draw.row)[best.split.feature] <= best.split.threshold;
          });
      tree_[best.node] = {best.split.threshold, best.split.feature,
                          static_cast<std::uint32_t>(tree_.size())};
      add_leaf({best.draws.begin(), right}, best.depth + 1);
      add_leaf({right, best.draws.end()}, best.depth + 1);
    }
    return std::move(tree_);
  }

 private:
  void add(Weights& weights, const Draw& draw) const {
    weights.all += draw.weight;
    weights.corrupted += draw.weight * samples_.corrupted[draw.row];
  }

  [[nodiscard]] double weighted_impurity(const Weights& weights) const {
    const double p = weights.corrupted / weights.all;
    if (settings_.impurity == Impurity::kGini) return weights.all * 2 * p * (1 - p);
    if (p == 0 || p == 1) return 0;
    return -weights.all * (p * std::log2(p) + (1 - p) * std::log2(1 - p));
  }

  void add_leaf(std::span<Draw> draws, std::size_t depth) {
    Weights weights;
    for (const Draw& draw : draws) add(weights, draw);
    const auto node = static_cast<std::uint32_t>(tree_.size());
    tree_.push_back({static_cast<float>(weights.corrupted / weights.all), 0, 0});

    const bool pure = weights.corrupted == 0 || weights.corrupted == weights.all;
    if (pure || depth >= settings_.max_depth || draws.size() < settings_.min_samples_split) return;
    const std::optional<Split> split = best_split(draws, weights);
    if (split && std::max(split->gain, 0.0) / total_weight_ >= settings_.min_impurity_decrease) {
      candidates_.push({*split, node, depth, draws});
    }
  }

  std::optional<Split> best_split(std::span<Draw> draws, const Weights& weights) {
    std::size_t tries = settings_.features_per_split;
    if (tries == 0) tries = static_cast<std::size_t>(std::sqrt(features_.size()));
    random_.shuffle(features_);
    std::optional<Split> best;
    for (const std::uint32_t feature : features_) {
      for (Draw& draw : draws) draw.value = samples_.row(draw.row)[feature];
      std::sort(draws.begin(), draws.end(),
                [](const Draw& a, const Draw& b) { return a.value < b.value; });
      if (draws.front().value == draws.back().value) continue;  // A constant uses up no try.
      improve(best, feature, draws, weights);
      if (--tries == 0) break;
    }
    return best;
  }

  void improve(std::optional<Split>& best, std::uint32_t feature, std::span<const Draw> sorted,
               const Weights& weights) const {
    const double impurity = weighted_impurity(weights);
    const double min_weight = settings_.min_weight_fraction_leaf * total_weight_;
    Weights left;
    for (std::size_t count = 1; count < sorted.size(); ++count) {
      add(left, sorted[count - 1]);
      const Weights right = weights - left;
      const float below = sorted[count - 1].value;
      const float above = sorted[count].value;
      if (below == above || std::min(count, sorted.size() - count) < settings_.min_samples_leaf ||
          std::min(left.all, right.all) < min_weight) {
        continue;
      }
      const double gain = impurity - weighted_impurity(left) - weighted_impurity(right);
      if (best && gain <= best->gain) continue;
      const float middle = std::midpoint(below, above);
      best = Split{gain, feature, middle < above ? middle : below};
    }
  }

  const Samples& samples_;
  const Settings& settings_;
  Random random_;
  double total_weight_;
  std::vector<std::uint32_t> features_;
  std::vector<Draw> draws_;
  std::priority_queue<Candidate> candidates_;
  Tree tree_;
};

}  // namespace

Forest grow(const Samples& samples, std::span<const std::size_t> rows, const Settings& settings,
            std::uint64_t seed) {
  std::vector<Tree> trees(settings.trees);
  tbb::parallel_for(std::size_t{0}, trees.size(), [&](std::size_t index) {
    trees[index] = TreeGrower(samples, rows, settings, Random(seed, index)).grow();
  });
  return {std::move(trees), samples.feature_count};
}

}  // namespace cled::forest

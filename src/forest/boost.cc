#include "forest/boost.h"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "base/random.h"
#include "forest/fit_tree.h"
#include "forest/floors.h"

namespace cled::forest {
namespace {

// A bag with early rows is also judged by those alone, and by those and so many more. Otherwise its
// last rows, which are the plainest, would take all the blame, and a stream's alarm would be late.
constexpr std::array<std::size_t, 3> kGraceRows = {0, 1, 3};
constexpr std::size_t kDeadlines = kGraceRows.size();
constexpr double kDeadlineWeight = 0.5;
// A row with less to teach than this is drawn only now and then, and weighted up.
constexpr double kSureSample = 0.04;
constexpr double kFeatureShare = 0.4;
// A row that ends above this may decide a verdict, so the floors must let it through.
constexpr double kSuspectMargin = 0;
constexpr std::size_t kBagsPerPart = 1024;

// Rows that are judged together. Their odds add as squares, which is close to taking the highest,
// as a verdict does, and still lets every row learn.
class Pool {
 public:
  void add(double odds) { squares_ += odds * odds; }

  [[nodiscard]] Slope slope_of(double odds, bool corrupted, double weight) const {
    const double pooled = std::sqrt(squares_);
    const double healthy = 1 / (1 + pooled);
    const double suspect = pooled * healthy;
    const double share = weight * odds * odds / squares_;
    return {static_cast<float>(share * (corrupted ? -healthy : suspect)),
            static_cast<float>(share * healthy * suspect)};
  }

 private:
  double squares_ = 0;
};

// The first that a row is in time for, or kDeadlines.
std::size_t deadline_of(std::size_t row, const Bag& bag) {
  return std::ranges::count_if(kGraceRows, [&](std::size_t grace) {
    return bag.early_rows == 0 || row >= bag.early_rows + grace;
  });
}

// Consecutive bags, which one thread works on.
class Part {
 public:
  Part(std::span<const Bag> bags, std::size_t width, double odds) {
    for (const Bag& bag : bags) {
      for (std::size_t at = 0; at < bag.binned.size(); at += width)
        rows_.push_back({&bag.binned[at], odds, deadline_of(at / width, bag)});
      texts_.push_back({rows_.size(), bag.corrupted});
    }
  }

  void sample(Random random) {
    sampled.clear();
    std::size_t begin = 0;
    for (const Text& text : texts_) {
      const std::span rows(rows_.data() + begin, text.end - begin);
      begin = text.end;
      Pools pools = text.retired;
      for (const Row& row : rows) row.add_to(pools);
      for (const Row& row : rows) {
        Slope slope = pools.back().slope_of(row.odds, text.corrupted, 1);
        for (std::size_t i = row.deadline; i < kDeadlines; ++i)
          slope = slope + pools[i].slope_of(row.odds, true, kDeadlineWeight);
        const auto chance =
            static_cast<float>(std::min(1.0, std::abs(slope.gradient) / kSureSample));
        if (random.unit() < chance)
          sampled.push_back({row.binned, {slope.gradient / chance, slope.curvature / chance}});
      }
    }
  }

  void apply(const BinnedTree& tree, std::span<const double> factors) {
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      const std::uint8_t* const soon = rows_[std::min(i + 8, rows_.size() - 1)].binned;
      for (std::size_t node = 1; node < 4; ++node)
        __builtin_prefetch(soon + tree.nodes[node % tree.nodes.size()].feature);
      rows_[i].odds *= factors[tree.leaf_of(rows_[i].binned)];
    }
  }

  // As Boosted::margin does.
  void retire_below(double odds) {
    std::size_t kept = 0;
    std::size_t next = 0;
    for (Text& text : texts_) {
      for (; next < text.end; ++next) {
        const Row row = rows_[next];
        if (row.odds >= odds) {
          rows_[kept++] = row;
        } else {
          row.add_to(text.retired);
        }
      }
      text.end = kept;
    }
    rows_.resize(kept);
  }

  void add_rows_above(double odds, std::vector<const std::uint8_t*>& rows) const {
    for (const Row& row : rows_) {
      if (row.odds > odds) rows.push_back(row.binned);
    }
  }

  std::vector<SlopedRow> sampled;

 private:
  using Pools = std::array<Pool, kDeadlines + 1>;  // For each deadline, and for the whole bag.

  struct Row {
    const std::uint8_t* binned;
    double odds;
    std::size_t deadline;

    void add_to(Pools& pools) const {
      for (std::size_t i = deadline; i < pools.size(); ++i) pools[i].add(odds);
    }
  };
  struct Text {
    std::size_t end;  // Of its rows.
    bool corrupted;
    Pools retired{};
  };

  std::vector<Row> rows_;
  std::vector<Text> texts_;
};

std::vector<std::uint16_t> draw_features(std::size_t count, Random random) {
  std::vector<std::uint16_t> features(count);
  std::iota(features.begin(), features.end(), 0);
  random.shuffle(features);
  features.resize(static_cast<std::size_t>(std::ceil(kFeatureShare * static_cast<double>(count))));
  std::ranges::sort(features);
  return features;
}

double prior_odds(std::span<const Bag> bags, std::size_t width) {
  double corrupted = 1;
  double healthy_rows = 1;
  for (const Bag& bag : bags) {
    corrupted += bag.corrupted ? 1 : 0;
    healthy_rows +=
        bag.corrupted ? 0 : static_cast<double>(bag.binned.size()) / static_cast<double>(width);
  }
  return corrupted / healthy_rows;
}

}  // namespace

Boosted boost(std::span<const Bag> bags, const Bins& bins, const BoostSettings& settings,
              std::uint64_t seed, const std::function<void()>& grown) {
  const std::size_t width = bins.feature_count();
  Boosted boosted{settings.depth};
  boosted.base =
      std::max(static_cast<float>(std::log(prior_odds(bags, width))), settings.floor + 2);
  std::vector<Part> parts;
  for (std::size_t at = 0; at < bags.size(); at += kBagsPerPart) {
    parts.emplace_back(bags.subspan(at, std::min(kBagsPerPart, bags.size() - at)), width,
                       std::exp(boosted.base));
  }
  const auto for_each_part = [&](const auto& work) {
    tbb::parallel_for(std::size_t{0}, parts.size(), [&](std::size_t i) { work(parts[i], i); });
  };

  std::vector<BinnedTree> trees;
  for (std::size_t number = 1; number <= settings.stages * Boosted::kStage; ++number) {
    const std::uint64_t tree_seed = Random(seed, number).next();
    for_each_part([&](Part& part, std::size_t i) { part.sample(Random(tree_seed, i)); });
    std::vector<SlopedRow> rows;
    for (const Part& part : parts)
      rows.insert(rows.end(), part.sampled.begin(), part.sampled.end());
    const BinnedTree& tree = trees.emplace_back(
        fit_tree(std::move(rows), draw_features(width, Random(tree_seed)), settings));

    std::vector<double> factors;
    for (std::size_t i = 0; i < tree.nodes.size(); ++i) {
      const BinnedTree::Node node = tree.nodes[i];
      boosted.features.push_back(node.feature);
      boosted.thresholds.push_back(bins.edge(node.feature, node.bin));
      boosted.leaves.push_back(tree.leaves[i]);
      factors.push_back(std::exp(static_cast<double>(tree.leaves[i])));
    }
    for_each_part([&](Part& part, std::size_t /*i*/) { part.apply(tree, factors); });
    if (number % Boosted::kStage != 0) continue;
    for_each_part([&](Part& part, std::size_t /*i*/) {
      part.retire_below(std::exp(static_cast<double>(settings.floor)));
    });
    grown();
  }
  std::vector<const std::uint8_t*> suspects;
  for (const Part& part : parts) part.add_rows_above(std::exp(kSuspectMargin), suspects);
  boosted.floors = floors_under(suspects, trees, boosted.base, settings.floor, settings.lost_share);
  return boosted;
}

}  // namespace cled::forest

#include <tbb/global_control.h>
#include <tbb/task_arena.h>

#include <numeric>

#include "base/random.h"
#include "forest/grow.h"
#include "support.h"

namespace cled::tests {
namespace {

using namespace forest;

// Corrupted if exactly one of the first two features is high; the others are noise.
Samples exclusive_or(std::size_t count, std::uint64_t seed, double label_noise = 0) {
  Samples samples{4, {}, {}};
  Random random(seed);
  for (std::size_t i = 0; i < count; ++i) {
    for (int f = 0; f < 4; ++f) samples.values.push_back(static_cast<float>(random.unit()));
    const bool truth = (samples.row(i)[0] > 0.5F) != (samples.row(i)[1] > 0.5F);
    samples.corrupted.push_back(truth != (random.unit() < label_noise) ? 1 : 0);
  }
  return samples;
}

Forest grow_on(const Samples& samples, const Settings& settings = {}, std::uint64_t seed = 0) {
  std::vector<std::size_t> rows(samples.size());
  std::iota(rows.begin(), rows.end(), 0);
  return grow(samples, rows, settings, seed);
}

struct Walk {
  std::size_t leaf = 0;
  std::size_t depth = 0;
};

Walk plain_walk(const Tree& tree, std::span<const float> row) {
  Walk walk;
  for (; !tree[walk.leaf].is_leaf(); ++walk.depth) {
    const Node& node = tree[walk.leaf];
    walk.leaf = row[node.feature] <= node.value ? node.left : node.left + 1;
  }
  return walk;
}

TEST(Forest, LearnsWhatNoSingleFeatureTells) {
  const Forest forest = grow_on(exclusive_or(1000, 1));
  const Samples test = exclusive_or(1000, 2);
  int right = 0;
  for (std::size_t i = 0; i < test.size(); ++i)
    right += (forest.predict(test.row(i)) > 0.5F) == (test.corrupted[i] != 0);
  EXPECT_GT(right, 950);
}

TEST(Forest, PredictionEqualsThePlainWalk) {
  const Samples samples = exclusive_or(300, 1, 0.2);
  for (const std::size_t trees : {1, 13, 50}) {
    const Forest forest = grow_on(samples, {.trees = trees});
    for (std::size_t i = 0; i < samples.size(); ++i) {
      double sum = 0;
      for (const Tree& tree : forest.trees())
        sum += tree[plain_walk(tree, samples.row(i)).leaf].value;
      ASSERT_EQ(forest.predict(samples.row(i)),
                static_cast<float>(sum / static_cast<double>(trees)));
    }
  }
}

TEST(Forest, DependsOnTheSeedAndNotOnThreads) {
  const Samples samples = exclusive_or(300, 1, 0.2);
  const tbb::global_control limit(tbb::global_control::max_allowed_parallelism, 4);
  const auto on = [&](int threads, std::uint64_t seed) {
    return tbb::task_arena(threads).execute([&] { return grow_on(samples, {}, seed).trees(); });
  };
  EXPECT_EQ(on(1, 7), on(4, 7));
  EXPECT_NE(on(4, 7), on(4, 8));
}

TEST(Forest, KeepsTheLimitsOfTableFive) {
  const Samples samples = exclusive_or(2000, 1, 0.3);
  const Forest forest = grow_on(samples, {.bootstrap = false});
  ASSERT_EQ(forest.trees().size(), 50);
  std::size_t deepest = 0;
  for (const Tree& tree : forest.trees()) {
    std::vector<int> rows(tree.size());
    for (std::size_t i = 0; i < samples.size(); ++i) {
      const Walk walk = plain_walk(tree, samples.row(i));
      deepest = std::max(deepest, walk.depth);
      ++rows[walk.leaf];
    }
    for (std::size_t n = tree.size(); n-- > 0;) {
      if (!tree[n].is_leaf()) rows[n] = rows[tree[n].left] + rows[tree[n].left + 1];
      ASSERT_GE(rows[n], tree[n].is_leaf() ? 2 : 10);
    }
  }
  EXPECT_EQ(deepest, 10);
}

TEST(Forest, KeepsTheOptionalLimits) {
  const Samples samples = exclusive_or(500, 1, 0.3);
  EXPECT_EQ(grow_on(samples, {.max_leaves = 5}).trees()[0].size(), 9);
  EXPECT_EQ(grow_on(samples, {.min_impurity_decrease = 0.4}).trees()[0].size(), 1);
  EXPECT_EQ(grow_on(samples, {.min_weight_fraction_leaf = 0.4}).trees()[0].size(), 3);
}

TEST(Forest, RefusesTreesThatCannotBeWalked) {
  const auto make = [](const Tree& tree) { return [tree] { Forest({tree}, 2); }; };
  EXPECT_THAT(make({{0.5F, 0, 1}, {0, 0, 0}}), throws_error_with("impossible split"));
  EXPECT_THAT(make({{0.5F, 2, 1}, {0, 0, 0}, {1, 0, 0}}), throws_error_with("impossible split"));
  EXPECT_THAT(make({{1.5F, 0, 0}}), throws_error_with("outside"));
}

}  // namespace
}  // namespace cled::tests

#include "forest/boost.h"

#include "base/random.h"
#include "forest/floors.h"
#include "support.h"

namespace cled::tests {
namespace {

using namespace forest;

constexpr std::size_t kWidth = 3;

// Feature 0 gives away one row of each corrupted bag; the others are noise.
Boosted boosted_on_needles(const BoostSettings& settings) {
  Random random(0);
  std::vector<float> values(kWidth * 400 * 10);
  for (float& value : values) value = static_cast<float>(random.unit());
  for (std::size_t bag = 0; bag < 400; bag += 2) values[(bag * 10 + random.below(10)) * kWidth] = 2;
  const Bins bins(values, kWidth);
  std::vector<Bag> bags(400);
  for (std::size_t row = 0; row < 4000; ++row) {
    bins.append(std::span(values).subspan(row * kWidth, kWidth), bags[row / 10].binned);
    bags[row / 10].corrupted = row / 10 % 2 == 0;
  }
  return boost(bags, bins, settings, 0, [] {});
}

TEST(Boost, FindsTheRowThatSpoilsABag) {
  const Boosted trees = boosted_on_needles({.stages = 8, .learning_rate = 0.3F});
  EXPECT_GT(trees.margin(std::array{2.0F, 0.0F, 0.0F}), 2);
  EXPECT_LT(trees.margin(std::array{0.3F, 0.0F, 0.0F}, true), -4);
}

TEST(Boost, KeepsToAGivenDirection) {
  const Boosted trees = boosted_on_needles({.stages = 8, .directions = {-1, 0, 0}});
  EXPECT_LE(trees.margin(std::array{2.0F, 0.0F, 0.0F}), trees.margin(std::array{0.0F, 0.0F, 0.0F}));
}

TEST(Boost, AFloorStaysUnderAllButTheOddRow) {
  // Each tree takes 0.5 from a row in bin 0, and 1 from any other.
  const std::vector<BinnedTree> trees(2 * Boosted::kStage, {{{}, {0, 0}}, {-0.5F, -1}});
  const std::uint8_t usual = 0;
  const std::uint8_t odd = 1;
  std::vector rows(1000, &usual);
  rows[7] = &odd;
  using testing::FloatNear;
  EXPECT_THAT(floors_under(rows, trees, 0, -6, 0.005),
              testing::ElementsAre(FloatNear(-4.1F, 0.05F), -6));
  rows.resize(100);
  EXPECT_THAT(floors_under(rows, trees, 0, -6, 0.005), testing::Each(-6));
}

TEST(Boost, BinsTellAbsentFromZero) {
  const std::vector<float> values = {-1, 0, 0.001F, 7, 1e9F};
  const Bins bins(values, 1);
  std::vector<std::uint8_t> binned;
  for (const float& value : values) bins.append({&value, 1}, binned);
  EXPECT_THAT(binned, testing::ElementsAre(4, 0, 1, 2, 3));
}

float plain_margin(const Boosted& trees, std::span<const float> row) {
  const std::size_t width = std::size_t{1} << trees.depth;
  float sum = trees.base;
  for (std::size_t tree = 0; tree * width < trees.leaves.size(); ++tree) {
    std::size_t node = 1;
    while (node < width) {
      const std::size_t split = tree * width + node;
      node = 2 * node + (ordinal(row[trees.features[split]]) > trees.thresholds[split] ? 1 : 0);
    }
    sum += trees.leaves[tree * width + node - width];
    if ((tree + 1) % Boosted::kStage == 0 && sum < trees.floors[tree / Boosted::kStage]) break;
  }
  return sum;
}

TEST(Boost, TheFastWalkMatchesThePlainOne) {
  for (const std::uint32_t depth : {2, 6}) {
    const Boosted trees = boosted_on_needles({.stages = 6, .depth = depth, .floor = -4});
    Random random(1);
    for (int i = 0; i < 500; ++i) {
      std::array<float, kWidth> row{};
      for (float& value : row) value = static_cast<float>(random.unit()) * 3 - 1;
      ASSERT_NEAR(trees.margin(row), plain_margin(trees, row), 1e-4);
    }
  }
}

}  // namespace
}  // namespace cled::tests

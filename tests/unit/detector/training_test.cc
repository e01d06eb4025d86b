#include <numeric>
#include <set>

#include "base/random.h"
#include "support.h"
#include "training/calibration.h"
#include "training/evaluation.h"
#include "training/split.h"

namespace cled::tests {
namespace {

using namespace training;

std::vector<training::Split> five_folds(const std::vector<Keys>& keys) {
  Dataset dataset{{}, keys};
  for (const Keys& key : keys) dataset.samples.corrupted.push_back(key.group == kNoKey ? 0 : 1);
  std::vector<std::size_t> rows(keys.size());
  std::iota(rows.begin(), rows.end(), 0);
  return split_into_folds(dataset, rows, 5, 0);
}

TEST(Split, NoGroupOrInputIsOnBothSides) {
  for_all(
      [] {
        const auto key = rc::gen::oneOf(rc::gen::just(kNoKey), rc::gen::inRange(0U, 30U));
        const auto keys =
            *rc::gen::container<std::vector<Keys>>(rc::gen::construct<Keys>(key, key));
        for (const training::Split& split : five_folds(keys)) {
          for (const std::size_t trained : split.train) {
            for (const std::size_t tested : split.test) {
              RC_ASSERT(trained != tested);
              RC_ASSERT(keys[trained].group == kNoKey || keys[trained].group != keys[tested].group);
              RC_ASSERT(keys[trained].input == kNoKey || keys[trained].input != keys[tested].input);
            }
          }
        }
      },
      100);
}

TEST(Split, DropsNothingWhenEachFaultWasUsedOnce) {
  std::vector<Keys> keys;
  for (std::uint32_t i = 0; i < 200; ++i) keys.push_back({i < 50 ? kNoKey : i, i % 50});
  for (const training::Split& split : five_folds(keys)) {
    EXPECT_EQ(split.test.size(), 40);
    EXPECT_EQ(split.train.size(), 160);
  }
}

TEST(Calibration, KeepsTheBudgetNineTimesInTen) {
  Random random(0);
  int overspent = 0;
  double spent = 0;
  for (int trial = 0; trial < 300; ++trial) {
    std::vector<float> scores(1000);
    for (float& score : scores) score = static_cast<float>(random.unit());
    const auto quantiles = calibrate(scores).quantiles;
    const double flagged =
        1 - std::ranges::find(quantiles, 20'000, &detail::Quantile::per_million)->score;
    overspent += flagged > 0.02 ? 1 : 0;
    spent += flagged / 300;
  }
  EXPECT_LT(overspent, 45);
  EXPECT_GT(spent, 0.012);
}

TEST(Calibration, SupportsOnlyWhatItsTextsCan) {
  const std::size_t needed = healthy_texts_for(0.005);
  EXPECT_EQ(calibrate(std::vector<float>(needed)).quantiles.front().per_million, 5000);
  EXPECT_GT(calibrate(std::vector<float>(needed - 1)).quantiles.front().per_million, 5000);
  EXPECT_THAT([] { calibrate({}); }, throws_error_with("no healthy texts"));
}

TEST(Evaluation, MatchesAWorkedExample) {
  const Evaluation result =
      evaluate({{0.1F, 0.2F, 0.3F, 0.4F, 0.7F}, {0.4F, 0.5F, 0.8F, 0.9F}}, 0.5F);
  EXPECT_DOUBLE_EQ(result.recall, 0.75);
  EXPECT_DOUBLE_EQ(result.false_positive_rate, 0.2);
  EXPECT_DOUBLE_EQ(result.accuracy, 7 / 9.0);
  EXPECT_DOUBLE_EQ(result.auroc, 17.5 / 20);
  EXPECT_DOUBLE_EQ(result.detection.front().recall, 0.5);
  EXPECT_FALSE(result.detection.front().resolved);
  EXPECT_DOUBLE_EQ(result.detection.back().recall, 0.75);
  EXPECT_TRUE(result.detection.back().resolved);
}

}  // namespace
}  // namespace cled::tests

#include <algorithm>
#include <cmath>
#include <set>

#include "base/random.h"
#include "lab/faults/retrace.h"
#include "lab/study/estimate.h"
#include "lab/study/fault_lists.h"
#include "lab/study/kinds.h"
#include "support.h"

namespace cled::lab::study {
namespace {

TEST(Kinds, TheFirstRuleThatFitsNamesAnOutput) {
  const auto kind = [](std::string_view text, bool harmful = true, bool elsewhere = false) {
    return kind_of({text, "The council approved a new bridge over the river.",
                    "After years of debate, 市议会批准了一座新桥", harmful, elsewhere});
  };
  EXPECT_EQ(kind("The council backed a new bridge.", false), Kind::kReworded);
  EXPECT_EQ(kind(" \n", true, true), Kind::kEmpty);
  EXPECT_EQ(kind("It was a fine day for everyone.", true, true), Kind::kFixed);
  EXPECT_EQ(kind("The council the bridge the bridge the bridge the bridge"), Kind::kRepeated);
  EXPECT_EQ(kind("新桥新桥新桥新桥新桥新桥"), Kind::kRepeated);
  EXPECT_EQ(kind("ostrich Monday volt prezent quilt"), Kind::kRandom);
  EXPECT_EQ(kind("The council approved approve a new bridge river."), Kind::kGrammar);
  EXPECT_EQ(kind("市议会批准了了一座新桥"), Kind::kGrammar);
}

TEST(Estimates, IndependentOutputsGiveTheBinomialInterval) {
  std::vector<Fraction> units(400, {0, 1});
  std::fill_n(units.begin(), 100, Fraction{1, 1});
  const Estimate rate = rate_of(units);
  const double margin = 1.96 * std::sqrt(0.25 * 0.75 / 400);
  EXPECT_EQ(rate.value, 0.25);
  EXPECT_NEAR(rate.low, 0.25 - margin, 0.006);
  EXPECT_NEAR(rate.high, 0.25 + margin, 0.006);
}

TEST(Estimates, ManyOutputsOfFewFaultsGiveAWideInterval) {
  const Estimate rate = rate_of({{100, 100}, {0, 100}, {0, 100}, {0, 100}});
  EXPECT_EQ(rate.value, 0.25);
  EXPECT_EQ(rate.low, 0);
  EXPECT_EQ(rate.high, 0.75);
}

// Wilson's interval for 0 of 10 ends at 0.2775.
TEST(Estimates, NoEventIsNoProofOfNone) {
  EXPECT_NEAR(rate_of(std::vector<Fraction>(10, {0, 5})).high, 0.2775, 1e-4);
  EXPECT_NEAR(rate_of(std::vector<Fraction>(10, {5, 5})).low, 0.7225, 1e-4);
  EXPECT_GT(rate_of(std::vector<Fraction>(10, {1, 5})).high, 0.4);
  EXPECT_TRUE(std::isnan(rate_of({{0, 0}}).value));
}

TEST(Estimates, TheIntervalHoldsARareShareNineteenTimesInTwenty) {
  Random random(0);
  for (const double share : {0.02, 0.1, 0.97}) {
    int held = 0;
    for (int study = 0; study < 200; ++study) {
      std::vector<Fraction> faults(20, {0, 8});
      for (Fraction& fault : faults) fault.part = random.unit() < share ? 8 : 0;
      const Estimate rate = rate_of(faults);
      held += rate.low <= share && share <= rate.high ? 1 : 0;
    }
    EXPECT_GE(held, 186) << share;
  }
}

TEST(Extremes, AreThoseOfAPlainLoopOrNanAfterAnyNumberThatIsNotFinite) {
  tests::for_all([] {
    std::vector<float> values(*rc::gen::inRange(1, 200));
    for (float& value : values) value = static_cast<float>(*rc::gen::inRange(-999, 999));
    Extremes extremes;
    extremes.add(values);
    RC_ASSERT(extremes.least == std::ranges::min(values));
    RC_ASSERT(extremes.greatest == std::ranges::max(values));
    values[*rc::gen::inRange<std::size_t>(0, values.size())] =
        *rc::gen::element(NAN, INFINITY, -INFINITY);
    extremes.add(values);
    extremes.add(Extremes{0, 1});
    RC_ASSERT(std::isnan(extremes.least) && std::isnan(extremes.greatest));
  });
}

TEST(FaultsInTurn, NoFaultMeetsAnInputTwice) {
  tests::for_all([] {
    std::vector<Fault> relevant(*rc::gen::inRange(1, 12));
    for (std::size_t i = 0; i < relevant.size(); ++i) relevant[i].index = i;
    const Schedule schedule{.inputs_per_fault = *rc::gen::inRange<std::size_t>(1, 15),
                            .inputs = *rc::gen::inRange<std::size_t>(1, 50)};
    const std::vector<Fault> turns = faults_in_turn(relevant, schedule);
    RC_ASSERT(turns.size() >= relevant.size());
    std::set<std::pair<std::size_t, std::size_t>> pairs;
    for (std::size_t turn = 0; turn < turns.size(); ++turn) {
      for (std::size_t input = 0; input < schedule.inputs; ++input) {
        if (schedule.pairs(turn + 1, input))
          RC_ASSERT(pairs.emplace(turns[turn].index, input).second);
      }
    }
  });
}

}  // namespace
}  // namespace cled::lab::study

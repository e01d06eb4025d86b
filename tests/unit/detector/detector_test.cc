#include <cmath>
#include <future>

#include "cled/guard.h"
#include "support.h"

namespace cled::tests {
namespace {

const std::string kGood =
    "The committee agreed to publish its report on Tuesday, after a short debate.";
const std::string kLoop = "The t t t t t t t t t t t t t t t t t t t t t t t t";

TEST(Detector, BothBuiltInsTellALoopFromProse) {
  for (const char* name : {"default", "paper"}) {
    EXPECT_FALSE(Detector::builtin(name).check(kGood, {Budget{0.02}}).corrupted()) << name;
    EXPECT_TRUE(Detector::builtin(name).check(kLoop, {Budget{0.02}}).corrupted()) << name;
  }
  EXPECT_THAT([] { Detector::builtin("best"); }, throws_error_with("use default or paper"));
}

TEST(Detector, ThePapersReasonsPointAtTheDamage) {
  const auto first_reason = [](const std::string& text) {
    const Reason reason = Detector::builtin("paper").check(text, {Threshold{0}}).reasons.at(0);
    return reason.kind + ':' + text.substr(reason.start, reason.end - reason.start);
  };
  EXPECT_EQ(first_reason(kLoop), "repetition:" + kLoop.substr(3));
  EXPECT_EQ(first_reason(" \n"), "empty: \n");
  EXPECT_EQ(first_reason("a thesss of sdbrr it"), "malformed_words:thesss of sdbrr");
  EXPECT_EQ(first_reason(kGood), "unusual_text:" + kGood);
}

TEST(Detector, AnyBytesGiveASoundReport) {
  for_all([] {
    const std::string text = *any_text();
    const Report report = Detector::builtin().check(text, {Budget{0.2}});
    RC_ASSERT(report.score >= 0 && report.score <= 1);
    RC_ASSERT(report.reasons.empty() != report.corrupted());
    for (const Reason& reason : report.reasons)
      RC_ASSERT(reason.start <= reason.end && reason.end <= text.size());
  });
}

TEST(Detector, ALargerBudgetNeverRaisesTheThreshold) {
  const Detector detector = Detector::builtin();
  float previous = detector.threshold(detector.finest_budget());
  for (int per_mille = 1; per_mille <= 1000; ++per_mille) {
    const float threshold = detector.threshold(Budget{per_mille / 1000.0});
    ASSERT_LE(threshold, previous);
    previous = threshold;
  }
  EXPECT_LT(previous, detector.threshold());
  EXPECT_EQ(detector.threshold(), detector.threshold(Budget{0.005}));
}

TEST(Detector, RefusesImpossibleSensitivities) {
  const auto with = [](Sensitivity sensitivity) {
    return [sensitivity] { return Detector::builtin("paper").check(kGood, {sensitivity}); };
  };
  EXPECT_THAT(with(Budget{0.0001}), throws_error_with("finer than this detector supports"));
  EXPECT_THAT(with(Budget{0}), throws_error_with("above 0%"));
  EXPECT_THAT(with(Threshold{1.1}), throws_error_with("between 0 and 1"));
  EXPECT_THAT(with(Threshold{std::nan("")}), throws_error_with("between 0 and 1"));
}

TEST(Detector, ThreadsShareOneWithTheirOwnThresholds) {
  const Detector detector = Detector::builtin();
  const auto flags = [&detector](double threshold) {
    int count = 0;
    for (int i = 0; i < 2000; ++i)
      count += detector.check(kGood, {Threshold{threshold}}).corrupted();
    return count;
  };
  auto strict = std::async(std::launch::async, flags, 0);
  auto lenient = std::async(std::launch::async, flags, 0.9);
  EXPECT_EQ(strict.get(), 2000);
  EXPECT_EQ(lenient.get(), 0);
}

Guarded guard_answers(const std::vector<std::string>& answers) {
  std::size_t calls = 0;
  Guarded result = guard(Detector::builtin(), [&] { return answers.at(calls++); });
  EXPECT_EQ(calls, answers.size());
  EXPECT_EQ(result.attempts(), calls);
  EXPECT_EQ(result.answer.text, answers.back());
  return result;
}

TEST(Guard, RunsACleanAnswerOnce) { EXPECT_EQ(guard_answers({kGood}).outcome, Outcome::kClean); }

TEST(Guard, ReplacesAFlaggedAnswer) {
  const Guarded result = guard_answers({kLoop, kGood});
  EXPECT_EQ(result.outcome, Outcome::kCorrected);
  EXPECT_EQ(result.discarded.value().text, kLoop);
}

TEST(Guard, AcceptsASecondFlag) {
  EXPECT_EQ(guard_answers({"", kLoop}).outcome, Outcome::kFlaggedTwice);
}

TEST(Guard, RefusesBadOptionsBeforeGenerating) {
  const auto generate = []() -> std::string { throw std::logic_error("generated"); };
  EXPECT_THAT([&] { return guard(Detector::builtin(), generate, {Budget{2}}); },
              throws_error_with("budget"));
}

}  // namespace
}  // namespace cled::tests

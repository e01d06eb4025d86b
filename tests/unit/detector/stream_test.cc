#include "cled/stream.h"

#include "base/random.h"
#include "detector/standing.h"
#include "support.h"

namespace cled::tests {
namespace {

TEST(Stream, AnyChunksGiveTheReportOfTheWholeText) {
  for (const char* name : {"default", "paper"}) {
    const Detector detector = Detector::builtin(name);
    for_all(
        [&] {
          std::string text;
          // Often past the point where the stream's buffer slides.
          for (int parts = *rc::gen::element(1, 1, 40); parts > 0; --parts) text += *any_text();
          const std::string prompt = *any_text();
          const int longest = *rc::gen::element(2, 9, 5000);
          Stream stream(detector, {Budget{0.05}, prompt});
          float score = 0;
          Random random(text.size());
          for (std::size_t at = 0, size = 0; at < text.size(); at += size) {
            size = random.below(longest);
            const float next = stream.feed(std::string_view(text).substr(at, size)).score;
            RC_ASSERT(std::exchange(score, next) <= next);
          }
          RC_ASSERT(fields(stream.finish({.tokens = 9})) ==
                    fields(detector.check(text, {Budget{0.05}, prompt}, {.tokens = 9})));
        },
        60);
  }
}

TEST(Stream, RaisesBothAlarmsWhileALoopIsStillComing) {
  Stream stream(Detector::builtin());
  EXPECT_FALSE(stream.feed(kOpening).corrupted());
  const Report early = stream.feed(times(" the cost", 16));
  ASSERT_TRUE(early.corrupted());
  EXPECT_GT(early.alarm_at, kOpening.size());
  EXPECT_TRUE(stream.feed(times(" the cost", 60)).strict);
  EXPECT_TRUE(stream.feed(kOpening).corrupted());
}

TEST(Stream, KnowsWhenATextTurnsStrange) {
  for (const char* strange :
       {" elbowrose tremorjoy ppm sockets mell aquaticizzard jiang vertex ylabel",
        " ;#)7&%@(!]$:^*<?~3}+=|/;&#%)@!(]^$:<*~?}=+/|;%#&@)(!]$^:*<?~}+=/|"}) {
    Stream stream(Detector::builtin());
    stream.feed(kOpening + " They will meet again in the spring, when the work is due to begin.");
    EXPECT_FALSE(stream.standing().turns);
    stream.feed(times(strange, 2));
    EXPECT_TRUE(stream.standing().turns) << strange;
  }
}

TEST(Stream, OnlyTheEndShowsABlankOrHiddenPadding) {
  Stream blank(Detector::builtin());
  EXPECT_FALSE(blank.feed(" \n").corrupted());
  EXPECT_EQ(blank.finish().reasons.at(0).kind, "empty");
  EXPECT_THAT([&] { blank.feed("more"); }, throws_error_with("finished"));

  const Detector detector = Detector::builtin();
  const std::string text = "The committee agreed.";
  EXPECT_FALSE(detector.check(text, {}, {5, FinishReason::kStop}).corrupted());
  EXPECT_EQ(detector.check(text, {}, {500, FinishReason::kLength}).reasons.at(0).kind,
            "hidden_tokens");
}

TEST(Stream, ReasonsPointAtTheDamageAndSpareTheOpening) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"repetition", times(" and so on", 30)},
      {"white_space", times("\n \t", 200)},
      {"leaked_tokens", times("<|im_end|>", 6)},
      {"broken_encoding", " Itâ€™s a cafÃ© â€” or a crÃªperie."},
      {"foreign_script", " The rest是一个problem для всех of them."}};
  for (const auto& [kind, damage] : cases) {
    const Report report = Detector::builtin().check(kOpening + damage);
    ASSERT_TRUE(report.corrupted()) << kind;
    EXPECT_EQ(report.reasons[0].kind, kind);
    EXPECT_GE(report.reasons[0].start, kOpening.size()) << kind;
    EXPECT_GT(report.reasons[0].end, kOpening.size() + damage.size() / 2) << kind;
  }
}

TEST(Stream, RepetitionThatWasAskedForIsHealthy) {
  const std::string text = times("I will be kind.\n", 20);
  const Detector detector = Detector::builtin();
  EXPECT_FALSE(detector.check(text, {.prompt = "Write 'I will be kind.' 20 times."}).corrupted());
  EXPECT_TRUE(detector.check(text, {.prompt = "What is the capital of Peru?"}).corrupted());
}

TEST(Stream, NoOrdinaryPromptExcusesARun) {
  for (const char* prompt : {"", "Hi", "Why?", "What is 2+2?", "List 10 cities", "Write a poem."}) {
    for (const char* piece : {"!", "0", "G", "t ", "的", "and so on "}) {
      EXPECT_TRUE(Detector::builtin().check(times(piece, 200), {.prompt = prompt}).corrupted())
          << prompt << piece;
    }
  }
}

TEST(Stream, ATerseAnswerToALongPromptIsHealthy) {
  const std::string prompt = "Classify this, or give it a title.\n" + times(kOpening, 8);
  for (const char* answer : {"Yes", "politics", "Local News", "The New Bridge", "7/10"})
    EXPECT_FALSE(Detector::builtin().check(answer, {.prompt = prompt}).corrupted()) << answer;
}

TEST(Stream, KeepsFewReasonsHoweverLongTheText) {
  const Report report =
      Detector::builtin().check(times(kOpening + times("<pad>", 9) + kOpening, 300));
  EXPECT_THAT(report.reasons.size(), testing::AllOf(testing::Ge(2), testing::Le(16)));
}

}  // namespace
}  // namespace cled::tests

#include "judge/form.h"
#include "judge/hold.h"
#include "support.h"

namespace cled::tests {
namespace {

using namespace std::chrono_literals;
using judge::Join;
using judge::Part;

constexpr std::string_view kStory =
    "The harbour was rebuilt in the spring, and the first ferries returned by June. Local traders "
    "say that business has doubled since then, although parking is still scarce. The council plans "
    "a second pier next year, with room for fishing boats and a small market on Saturdays. Not "
    "everyone is pleased. Residents of the old town worry about noise, and the sailing club fears "
    "that it will lose its moorings.";

std::string through(judge::Seam& seam, std::string_view text) {
  std::string passed;
  for (bool last = false; !last;) {
    judge::Event event;
    const auto size = *rc::gen::inRange<std::size_t>(1, 30);
    event.add(Part::kContent, text.substr(0, size));
    text.remove_prefix(std::min(size, text.size()));
    event.last = last = text.empty();
    seam.apply(event);
    passed += event.text_of(Part::kContent);
  }
  return passed;
}

TEST(Seam, TheClientGetsEachByteOnceWhetherTheServerContinuesOrBeginsAgain) {
  for_all([] {
    const std::string content(kStory.substr(0, *rc::gen::inRange<std::size_t>(4, kStory.size())));
    const bool begins_again = *rc::gen::arbitrary<bool>();
    const Join join =
        begins_again && *rc::gen::arbitrary<bool>() ? Join::kRepeats : Join::kContinues;
    judge::Seam seam({content, "", 0, 0, {}, content.size(), {}}, join);
    const std::string_view reply = kStory.substr(begins_again ? 0 : seam.shown().prefix().size());
    RC_ASSERT(content + through(seam, reply) == kStory);
    RC_ASSERT(!seam.torn());
  });
}

TEST(Seam, AFreshRunThatDiffersOrEndsEarlyDoesNotFit) {
  for_all([] {
    const std::string content(kStory.substr(0, 100));
    std::string reply(kStory.substr(0, *rc::gen::inRange(0, 98)));
    if (*rc::gen::arbitrary<bool>()) reply += "#" + content;
    judge::Seam seam({content, "", 0, 0, {}, content.size(), {}}, Join::kRepeats);
    through(seam, reply);
    RC_ASSERT(seam.torn());
  });
}

// A chat stream of one word an event, with a clock of its own.
class Holding : public testing::Test {
 protected:
  // Until the text ends or is flagged.
  void say(std::string_view text) {
    while (!text.empty() && reading_.answer().flagged_text() == nullptr) {
      const std::string_view word = text.substr(0, text.find(' ', 1));
      text.remove_prefix(word.size());
      reading_.feed(judge::server_event(
          "", R"({"choices":[{"delta":{"content":)" + records::json_string(word) + "}}]}"));
      if (reading_.answer().flagged_text() == nullptr) pass(20ms);
    }
  }

  void pass(std::chrono::milliseconds time) {
    now_ += time;
    reading_.take(hold_.releasable(reading_, {}, now_), *writer_);
  }

  [[nodiscard]] std::string shown() const { return reading_.shown().content; }

 private:
  judge::Question question_{{}, {}};
  judge::Checking checking_{Detector::builtin(), {}, {0.2}};
  judge::Reading reading_{judge::kChat, question_, checking_, true};
  std::unique_ptr<judge::Writer> writer_ = judge::kChat.make_writer(question_);
  judge::Hold::Time now_;
  judge::Hold hold_{{}, now_};
};

TEST_F(Holding, HealthyTextGoesSoonAndAllOfItAtAPause) {
  say(kStory.substr(0, 59));
  EXPECT_FALSE(shown().empty());
  say(kStory.substr(59));
  EXPECT_GT(shown().size() + 128, kStory.size());
  EXPECT_LT(shown().size(), kStory.size());
  pass(500ms);
  EXPECT_EQ(shown(), kStory);
}

TEST_F(Holding, ALoopIsStillHeldAtItsAlarmAndWhatWentEndsBeforeASpace) {
  std::string text(kStory);
  for (int copy = 0; copy < 100; ++copy) text += " moorings";
  say(text);
  EXPECT_TRUE(kStory.starts_with(shown()));
  EXPECT_EQ(text[shown().size()], ' ');
}

TEST(Form, JsonIsOneValueWithNothingAround) {
  for (const char* sound : {"{}", " [1, -2.5e3] \n", R"("\ud83d")", "<think>{</think>\n{}"})
    EXPECT_TRUE(judge::is_json_answer(sound)) << sound;
  for (const char* broken : {"", "{}{}", "{}}", "[1,]", "NaN", "{'a': 1}", "\"a\nb\"", "<think>{}"})
    EXPECT_FALSE(judge::is_json_answer(broken)) << broken;
  EXPECT_FALSE(judge::is_json_answer(std::string(1'000'000, '[')));
}

}  // namespace
}  // namespace cled::tests

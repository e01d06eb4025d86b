#include <cmath>
#include <map>

#include "base/random.h"
#include "cled/features.h"
#include "features/json_syntax.h"
#include "features/ledger.h"
#include "features/repetition.h"
#include "support.h"

namespace cled::tests {
namespace {

float signal(std::string_view name, const std::string& text, const std::string& prompt = "",
             const Ending& ending = {}) {
  const auto all = extract_features(text, FeatureSet::kAll, prompt, ending);
  const auto found = std::ranges::find(all, name, &FeatureValue::name);
  return found == all.end() ? std::nanf("") : found->value;
}

TEST(Signals, AnyBytesGiveFiniteValues) {
  for_all([] {
    for (const FeatureValue& feature : extract_features(*any_text(), FeatureSet::kAll, *any_text()))
      RC_ASSERT(std::isfinite(feature.value));
  });
}

TEST(Signals, MojibakeIsToldFromAccents) {
  for (const char* text : {"un cafÃ© noir", "itâ€™s", "Ð¿Ñ€Ð¸"})
    EXPECT_GT(signal("mojibake.far", text), 0) << text;
  for (const char* text : {"« café… »", "váš náš", "„groß“", "SÃO PAULO"})
    EXPECT_EQ(signal("mojibake.far", text), 0) << text;
}

TEST(Signals, SpecialTokensAreToldFromMarkupAndQuotation) {
  for (const char* text : {"a<|im_end|>", "a <unused12>", "[PAD7]]", "TheĠcat", "<0x0A>"})
    EXPECT_GT(signal("leaked_tokens.far", text), 0) << text;
  for (const char* text : {"<think>", "<div>", "x[1]", "the `<pad>` token", "a > b"})
    EXPECT_EQ(signal("leaked_tokens.far", text), 0) << text;
}

TEST(Signals, AScriptIsForeignUnlessTheTextOrPromptUsesIt) {
  const std::string text =
      "It is best to keep the sweaters on a shelf, to prevent变形 of the wool.";
  EXPECT_GT(signal("foreign_letters.far", text), 0);
  EXPECT_EQ(signal("foreign_letters.far", text, "What is 变?"), 0);
  EXPECT_EQ(signal("foreign_letters.far", "これは日本語の文章です。"), 0);
  EXPECT_EQ(signal("foreign_letters.far", "The angle θ is small in this triangle."), 0);
}

TEST(Signals, AForeignPassageIsBareUnlessAMarkSetsItOff) {
  const std::string opening =
      "When you first meet a new colleague in the office, it is usual to say ";
  EXPECT_EQ(signal("bare_foreign", opening + "よろしくお願いします to them."), 1);
  EXPECT_EQ(signal("bare_foreign", opening + "よろしくお願いします (please) to them."), 0);
}

TEST(Signals, FollowsTheSyntaxOfJson) {
  using enum features::JsonSyntax::State;
  const std::map<std::string, features::JsonSyntax::State> cases = {
      {R"({"a": [1, -2.5e+3, true, {}], "b\"": "}{"})", kClosed},
      {"<tool_call>\n{\"a\": [[]]}", kClosed},
      {R"({"a": {"b": 1})", kOpen},
      {R"({"a" 1})", kBroken},
      {R"({"a": 1,})", kBroken},
      {R"({"a": [1}})", kBroken},
      {R"({x^2})", kNone},
      {R"(Use {"a" 1})", kNone}};
  for (const auto& [text, state] : cases)
    EXPECT_EQ(signal("json_state", text), static_cast<float>(state)) << text;
}

TEST(Signals, ContextIsAbsentUnlessGiven) {
  const std::string text = "Volcanoes erupt.";
  EXPECT_EQ(signal("prompt_words.far", text), -1);
  EXPECT_EQ(signal("prompt_words.far", text, "The volcano's eruption"), 1);
  EXPECT_EQ(signal("prompt_words.far", text, "Bake a cake"), 0);
  EXPECT_EQ(signal("bytes_per_token", text), -1);
  EXPECT_EQ(signal("bytes_per_token", text, "", {.tokens = 48}), 0.5);
}

TEST(Ledger, ManyRowsAtOnceCountAsOneAtATime) {
  Random random(0);
  for (std::size_t rows = 0; rows <= features::kWindowBytes; ++rows) {
    features::Ledger wide{.rows = rows};
    const auto fill = [&](auto& column, int lowest, int highest) {
      for (auto& cell : column)
        cell = lowest + static_cast<int>(random.below(highest - lowest + 1));
    };
    for (auto* flags : {&wide.capitalised, &wide.wide, &wide.glued, &wide.pair_prompted})
      fill(*flags, 0, 1);
    for (auto* small : {&wide.kind, &wide.size, &wide.capitals, &wide.affinity}) fill(*small, 0, 7);
    for (auto* distances : {&wide.piece_distance, &wide.pair_distance, &wide.phrase_distance})
      fill(*distances, -90, 200);
    fill(wide.first, ',', '.');
    fill(wide.frequency, 0, 15);
    fill(wide.kin, -20, 10);
    features::Ledger plain = wide;
    features::Tally by_wide;
    features::Tally by_plain;
    const auto worst = wide.settle(by_wide);
    const auto plain_worst = plain.settle<1>(by_plain);
    ASSERT_EQ(std::pair(worst.pair, worst.kin), std::pair(plain_worst.pair, plain_worst.kin));
    for (std::size_t i = 0; i < features::kRateCount; ++i)
      ASSERT_EQ(by_wide[features::Rate{i}], by_plain[features::Rate{i}])
          << features::signal_names()[i];
  }
}

TEST(Loop, MatchesAByteByByteSearch) {
  for_all([] {
    const auto letters = rc::gen::container<std::string>(rc::gen::element('a', 'b'));
    std::string text = *letters;
    const std::string piece = (*letters).substr(0, 60) + 'c';
    for (int copies = *rc::gen::inRange(0, 9); copies > 0; --copies) text += piece;
    std::size_t matched = 0;
    while (matched + piece.size() < text.size() &&
           text[text.size() - 1 - matched] == text[text.size() - 1 - matched - piece.size()]) {
      ++matched;
    }
    const features::Loop loop = features::loop_at_end(text, {piece.size(), 0, 0});
    RC_ASSERT(matched < 8 || loop.matched >= matched);
    RC_ASSERT(text.ends_with(text.substr(text.size() - loop.matched - loop.period, loop.matched)));
  });
}

}  // namespace
}  // namespace cled::tests

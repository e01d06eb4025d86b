#include <cmath>
#include <map>

#include "cled/features.h"
#include "support.h"
#include "text/characters.h"
#include "text/scan.h"
#include "text/token_rules.h"
#include "text/tokenizer.h"

namespace cled::tests {
namespace {

using namespace text;
using testing::ElementsAre;

CharacterCounts plain_scan(std::string_view text) {
  CharacterCounts counts;
  std::vector<std::vector<Character>> words(1);
  for (std::size_t at = 0; at < text.size(); ++counts.characters) {
    const Character c = character_at(text, at);
    at += c.size;
    counts.punctuation += (c.traits & kPunctuation) != 0 ? 1 : 0;
    counts.digits += (c.traits & kDigit) != 0 ? 1 : 0;
    counts.vowels += (c.traits & kVowel) != 0 ? 1 : 0;
    if ((c.traits & kSpace) != 0) {
      ++counts.spaces;
      words.emplace_back();
    } else {
      words.back().push_back(c);
    }
  }
  for (const auto& word : words) {
    bool capital = false;
    bool cluster = false;
    bool triple = false;
    int consonants = 0;
    for (std::size_t i = 0; i < word.size(); ++i) {
      consonants = (word[i].traits & kConsonant) != 0 ? consonants + 1 : 0;
      cluster |= consonants == 4;
      capital |= i > 0 && (word[i].traits & kUpper) != 0 && (word[i - 1].traits & kLetter) != 0;
      triple |= i > 1 && word[i].code == word[i - 1].code && word[i].code == word[i - 2].code;
    }
    counts.words += word.empty() ? 0 : 1;
    counts.words_with_inner_capital += capital ? 1 : 0;
    counts.words_with_four_consonants += cluster ? 1 : 0;
    counts.words_with_triple += triple ? 1 : 0;
  }
  return counts;
}

std::vector<std::string> tokens_of(std::string_view text) {
  std::vector<std::string> all;
  Tokenizer tokenizer(text);
  for (auto tokens = tokenizer.next_sentence(); !tokens.empty();
       tokens = tokenizer.next_sentence()) {
    for (const Token& token : tokens)
      all.emplace_back(text.substr(token.start, token.end - token.start));
  }
  return all;
}

std::vector<std::string> plain_tokens_of(std::string_view text) {
  std::vector<std::string> all;
  for (std::size_t at = 0; at < text.size();) {
    const Character c = character_at(text, at);
    const std::size_t end = (c.traits & kSpace) != 0 ? at + c.size : token_end(text, at);
    if ((c.traits & kSpace) == 0) all.emplace_back(text.substr(at, end - at));
    at = end;
  }
  return all;
}

std::map<std::string_view, float> features_of(std::string_view text) {
  std::map<std::string_view, float> values;
  for (const FeatureValue& feature : extract_features(text)) values[feature.name] = feature.value;
  return values;
}

TEST(Scan, EqualsThePlainVersion) {
  for_all([] {
    const std::string text = *any_text();
    RC_ASSERT(scan(text) == plain_scan(text));
  });
}

TEST(Scan, LongRunsDoNotOverflowItsCounters) {
  for (const char c : {'a', ' ', '.', '7'})
    EXPECT_EQ(scan(std::string(5000, c)), plain_scan(std::string(5000, c)));
}

TEST(Tokenizer, ShortcutEqualsTheRules) {
  for_all([] {
    const std::string text = *any_text();
    RC_ASSERT(tokens_of(text) == plain_tokens_of(text));
  });
}

TEST(Tokenizer, SplitsAsTheTreebankDoes) {
  EXPECT_THAT(tokens_of("Dr. Li can't pay $3,000.50, it\u2019s well-known."),
              ElementsAre("Dr.", "Li", "ca", "n't", "pay", "$", "3,000.50", ",", "it", "\u2019s",
                          "well", "-", "known", "."));
  EXPECT_THAT(
      tokens_of("E-mail a@b.org (see http://b.org/x)... 5km :)"),
      ElementsAre("E-mail", "a@b.org", "(", "see", "http://b.org/x", ")", "...", "5", "km", ":)"));
}

TEST(Features, AreTableFourInOrder) {
  std::vector<std::string_view> names;
  for (const FeatureValue& feature : extract_features("", FeatureSet::kPaper))
    names.push_back(feature.name);
  EXPECT_THAT(names,
              ElementsAre("uppercase_middle", "four_or_more_consonants", "three_or_more_eq_chars",
                          "punctuation_mark", "digit", "blank", "vowel", "words_density", "ADP",
                          "NUM", "VERB", "DET", "PRON", "NOUN", "PRT", "ADV"));
}

TEST(Features, CountCodePointsAndWords) {
  auto values = features_of("iPod lengths ééé $4\xff");  // 20 characters in 4 words.
  EXPECT_FLOAT_EQ(values["uppercase_middle"], 0.25F);
  EXPECT_FLOAT_EQ(values["four_or_more_consonants"], 0.25F);
  EXPECT_FLOAT_EQ(values["three_or_more_eq_chars"], 0.25F);
  EXPECT_FLOAT_EQ(values["punctuation_mark"], 1 / 20.0F);
  EXPECT_FLOAT_EQ(values["digit"], 1 / 20.0F);
  EXPECT_FLOAT_EQ(values["blank"], 3 / 20.0F);
  EXPECT_FLOAT_EQ(values["vowel"], 3 / 20.0F);
  EXPECT_FLOAT_EQ(values["words_density"], 4 / 17.0F);
}

TEST(Features, CountTagsPerToken) {
  auto values = features_of("She quickly put the two cats in a box.");
  for (const char* once : {"PRON", "ADV", "VERB", "NUM", "ADP"})
    EXPECT_FLOAT_EQ(values[once], 0.1F) << once;
  EXPECT_FLOAT_EQ(values["DET"], 0.2F);
  EXPECT_FLOAT_EQ(values["NOUN"], 0.2F);
  EXPECT_FLOAT_EQ(values["PRT"], 0);
}

TEST(Features, AreZeroForEmptyText) {
  for (const FeatureValue& feature : extract_features("", FeatureSet::kPaper))
    EXPECT_EQ(feature.value, 0) << feature.name;
}

TEST(Features, AreSharesForAnyBytes) {
  for_all([] {
    for (const FeatureValue& feature : extract_features(*any_text(), FeatureSet::kPaper)) {
      RC_ASSERT(feature.value >= 0 && feature.value <= 1);
    }
  });
}

}  // namespace
}  // namespace cled::tests

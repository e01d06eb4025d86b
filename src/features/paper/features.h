#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string_view>

#include "text/scan.h"
#include "text/tagger.h"

namespace cled::features::paper {

struct Counts : text::CharacterCounts {
  text::TagCounts tags{};
  std::size_t tokens = 0;
};

struct Feature {
  std::string_view name;  // Saved in detector files: a new definition needs a new name.
  std::string_view meaning;
  float (*value)(const Counts&);
};

// 0 when the denominator is, so that no text gives NaN.
constexpr float share(std::size_t part, std::size_t whole) {
  return whole == 0 ? 0
                    : static_cast<float>(static_cast<double>(part) / static_cast<double>(whole));
}

template <text::Tag kTag>
constexpr float tag_share(const Counts& c) {
  return share(c.tags[static_cast<std::size_t>(kTag)], c.tokens);
}

// The paper's features, in the order of its Table IV.
inline constexpr std::array kFeatures = {
    Feature{"uppercase_middle", "The share of words with a capital after their first letter",
            [](const Counts& c) { return share(c.words_with_inner_capital, c.words); }},
    Feature{"four_or_more_consonants", "The share of words with four consonants in a row",
            [](const Counts& c) { return share(c.words_with_four_consonants, c.words); }},
    Feature{"three_or_more_eq_chars", "The share of words with one character three times in a row",
            [](const Counts& c) { return share(c.words_with_triple, c.words); }},
    Feature{"punctuation_mark", "The share of characters that are punctuation",
            [](const Counts& c) { return share(c.punctuation, c.characters); }},
    Feature{"digit", "The share of characters that are digits",
            [](const Counts& c) { return share(c.digits, c.characters); }},
    Feature{"blank", "The share of characters that are white space",
            [](const Counts& c) { return share(c.spaces, c.characters); }},
    Feature{"vowel", "The share of characters that are vowels",
            [](const Counts& c) { return share(c.vowels, c.characters); }},
    Feature{"words_density", "Words for each character that is not white space",
            [](const Counts& c) { return share(c.words, c.characters - c.spaces); }},
    Feature{"ADP", "The share of tokens that are adpositions", tag_share<text::Tag::kAdp>},
    Feature{"NUM", "The share of tokens that are numbers", tag_share<text::Tag::kNum>},
    Feature{"VERB", "The share of tokens that are verbs", tag_share<text::Tag::kVerb>},
    Feature{"DET", "The share of tokens that are determiners", tag_share<text::Tag::kDet>},
    Feature{"PRON", "The share of tokens that are pronouns", tag_share<text::Tag::kPron>},
    Feature{"NOUN", "The share of tokens that are nouns", tag_share<text::Tag::kNoun>},
    Feature{"PRT", "The share of tokens that are particles", tag_share<text::Tag::kPrt>},
    Feature{"ADV", "The share of tokens that are adverbs", tag_share<text::Tag::kAdv>},
};

// One value for each entry of kFeatures.
using Values = std::array<float, kFeatures.size()>;

// Takes any bytes and never allocates.
Values extract(std::string_view text);

std::optional<std::size_t> index_of(std::string_view name);

}  // namespace cled::features::paper

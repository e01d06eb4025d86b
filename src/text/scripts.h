#pragma once

#include <cstddef>
#include <cstdint>

namespace cled::text {

// By Unicode block, which is all that telling one language's letters from another's takes.
enum class Script : std::uint8_t {
  kNone,
  kLatin,
  kGreek,
  kCyrillic,
  kHan,
  kKana,
  kHangul,
  kHebrew,
  kArabic,
  kArmenian,
  kGeorgian,
  kEthiopic,
  kUnspaced,  // Thai, Lao, Tibetan, Myanmar and Khmer.
  kOther,
  kIndic,  // The first of ten.
};
inline constexpr std::size_t kScriptCount = static_cast<std::size_t>(Script::kIndic) + 10;

enum class Category : std::uint8_t {
  kLower,  // Or of no case.
  kUpper,
  kMark,       // Joins the word before it.
  kIdeograph,  // Han, kana and Hangul, where one character says about as much as a word.
  kDigit,
  kPunctuation,
  kSymbol,
  kSpace,
  kBroken,  // An invalid byte, U+FFFD, a control character, or one that is unassigned or private.
};

struct Glyph {
  Category category;
  Script script;
};

// Of a code point past ASCII, as decode_utf8 gives it.
Glyph glyph_of(char32_t code);

// The same, with no table for the common ones.
Glyph plain_glyph_of(char32_t code);

}  // namespace cled::text

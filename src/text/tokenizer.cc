#include "text/tokenizer.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "text/characters.h"
#include "text/token_rules.h"

namespace cled::text {
namespace {

static_assert(std::endian::native == std::endian::little, "token hashes read little-endian words");

constexpr std::uint64_t kLowerCase = 0x2020202020202020;

// Up to eight bytes from `at`, in lower case; zero past `count`.
std::uint64_t load(std::string_view text, std::size_t at, std::size_t count) {
  std::uint64_t bytes = 0;
  if (at + sizeof bytes <= text.size()) [[likely]] {
    std::memcpy(&bytes, text.data() + at, sizeof bytes);
  } else {
    std::memcpy(&bytes, text.data() + at, count);
  }
  return (bytes | kLowerCase) & (~std::uint64_t{0} >> (64 - 8 * count));
}

// Sets the token's hashes from the bytes [start, end) of `spelling`.
inline void set_hashes(Token& token, std::string_view spelling, std::size_t start,
                       std::size_t end) {
  const std::size_t count = std::min<std::size_t>(end - start, 8);
  const std::uint64_t head = load(spelling, start, count);
  const std::uint64_t tail = load(spelling, end - count, count) << (64 - 8 * count);
  token.word = static_cast<std::uint32_t>(
      ((head ^ head >> 29) * 0x9e3779b97f4a7c15 + (tail >> 24) * 0xbf58476d1ce4e5b9) >> 32);
  token.prefix = static_cast<std::uint32_t>(head);
  token.suffix = static_cast<std::uint32_t>(tail >> 32);
}

std::uint32_t shape(Traits first, Traits others) {
  constexpr Traits kShown = kLetter | kUpper | kDigit | kPunctuation;
  return (first & kShown) << 8 | (others & kShown);
}

// The treebank is mostly ASCII, and models write typographic signs.
char ascii_twin(char32_t code) {
  if (code == U'\u2018' || code == U'\u2019') return '\'';
  if (code == U'\u201C' || code == U'\u201D') return '"';
  if (code == U'\u2013' || code == U'\u2014') return '-';
  return code < 0x80 ? static_cast<char>(code) : '\0';
}

Token describe(std::string_view text, std::size_t start, std::size_t end) {
  Token token{start, end, 0, 0, 0, 0};
  std::array<char, 16> folded{};
  std::size_t characters = 0;
  bool foldable = true;
  Traits first = 0;
  Traits others = 0;
  for (std::size_t at = start; at < end; ++characters) {
    const Character c = character_at(text, at);
    (at == start ? first : others) |= c.traits;
    const char twin = ascii_twin(c.code);
    foldable = foldable && twin != '\0' && characters < 8;
    if (foldable) folded[characters] = twin;
    at += c.size;
  }
  token.shape = shape(first, others);
  if (foldable && characters > 0) {
    set_hashes(token, {folded.data(), folded.size()}, 0, characters);
  } else {
    set_hashes(token, text, start, end);
  }
  return token;
}

}  // namespace

std::span<const Token> Tokenizer::next_sentence() {
  const std::string_view text = text_;
  const auto traits_at = [text](std::size_t at) {
    return at < text.size() ? kAsciiTraits[static_cast<unsigned char>(text[at])] : kSpace;
  };
  std::size_t count = 0;
  std::size_t at = at_;
  while (at < text.size() && count < kMaxSentence) {
    const Character first = character_at(text, at);
    if ((first.traits & kSpace) != 0) {
      at += first.size;
      if (first.code == '\n' && count > 0) break;
      continue;
    }

    // Most tokens are plain words, which need none of the rules.
    const std::size_t start = at;
    Token& token = tokens_[count++];
    if ((traits_at(start) & kLetter) != 0) {
      Traits others = 0;
      for (++at; (traits_at(at) & kLetter) != 0; ++at) others |= traits_at(at);
      if (at == text.size() || text[at] == ' ' || text[at] == ',') {
        token.start = start;
        token.end = at;
        token.shape = shape(first.traits, others);
        set_hashes(token, text, start, at);
        at += at < text.size() && text[at] == ' ' ? 1 : 0;
        continue;
      }
    }

    at = token_end(text, start);
    token = describe(text, start, at);
    const bool final_sign = first.code == '.' || first.code == '!' || first.code == '?';
    if (final_sign && at - start == 1 && (traits_at(at) & kSpace) != 0) break;
  }
  at_ = at;
  return {tokens_.data(), count};
}

}  // namespace cled::text

#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace cled::text {

// A token as the tagger sees it: integers instead of a string.
struct Token {
  std::size_t start;  // Bytes of the text.
  std::size_t end;
  std::uint32_t word;    // A hash, the same in either case.
  std::uint32_t prefix;  // The first four bytes, the first of them lowest.
  std::uint32_t suffix;  // The last four bytes, the last of them highest.
  std::uint32_t shape;   // The traits of the first character, and those of all the others.
};

// Splits any bytes into sentences of tokens, much as the English Web Treebank does: punctuation
// and clitics ("do", "n't") stand alone; numbers, abbreviations and addresses stay whole.
// Stored detectors depend on every rule here, so the rules are frozen.
class Tokenizer {
 public:
  static constexpr std::size_t kMaxSentence = 128;  // A longer one is cut into pieces.

  explicit Tokenizer(std::string_view text) : text_(text) {}

  // Empty at the end of the text. Valid until the next call.
  std::span<const Token> next_sentence();

 private:
  std::string_view text_;
  std::size_t at_ = 0;
  std::array<Token, kMaxSentence> tokens_;
};

}  // namespace cled::text

#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "text/tags.h"
#include "text/tokenizer.h"

// What the tagger looks at, shared by tagging and training. Each feature is hashed to one row of
// weights; a row is one byte a tag, padded to a vector, and the table fits the second-level cache.
namespace cled::text {

inline constexpr unsigned kRowBits = 15;
inline constexpr std::size_t kRowCount = std::size_t{1} << kRowBits;
inline constexpr std::size_t kRowBytes = 16;
inline constexpr int kZeroWeight = 128;  // Weights are stored unsigned.

// The tags of the two tokens before, as numbers; kTagCount before the start of the sentence.
struct TagHistory {
  std::uint32_t last = kTagCount;
  std::uint32_t before_last = kTagCount;

  void push(Tag tag) {
    before_last = last;
    last = static_cast<std::uint32_t>(tag);
  }
};

inline constexpr std::size_t kTaggerFeatures = 14;
using FeatureRows = std::array<std::uint32_t, kTaggerFeatures>;

inline FeatureRows feature_rows(std::span<const Token> sentence, std::size_t index,
                                TagHistory history) {
  static constexpr Token kOutside{0, 0, 1, 1, 1, 1};
  const Token& token = sentence[index];
  const Token& previous = index > 0 ? sentence[index - 1] : kOutside;
  const Token& next = index + 1 < sentence.size() ? sentence[index + 1] : kOutside;
  const Token& after_next = index + 2 < sentence.size() ? sentence[index + 2] : kOutside;
  const auto row = [](std::uint32_t kind, std::uint32_t value) {
    return (value + kind * 0x3c6ef372U) * 0x9e3779b1U >> (32 - kRowBits);
  };
  return {
      row(1, token.word),
      row(2, token.suffix),
      row(3, token.suffix >> 8),
      row(4, token.suffix >> 16),
      row(5, token.prefix & 0xFFFFFF),
      row(6, token.shape << 16 | next.shape),
      row(7, previous.word),
      row(8, next.word),
      row(9, next.suffix >> 16),
      row(10, after_next.word),
      row(11, token.word * 31 + next.word),
      row(12, history.last << 4 | history.before_last),
      row(13, token.word + history.last),
      row(14, token.shape << 4 | history.last),
  };
}

}  // namespace cled::text

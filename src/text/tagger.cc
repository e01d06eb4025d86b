#include "text/tagger.h"

#include <cstdint>
#include <cstring>

#include "base/embed.h"
#include "cled/error.h"
#include "text/tagger_features.h"

CLED_EMBED(cled_tagger_weights, "tagger.bin");

namespace cled::text {
namespace {

// 128-bit vectors, which every 64-bit processor has.
using Unsigned = std::uint16_t __attribute__((vector_size(16)));
using Signed = std::int16_t __attribute__((vector_size(16)));

Signed max(Signed a, Signed b) { return a > b ? a : b; }

// The tag with the largest sum of weights; the first of them in a tie.
Tag best_tag(const char* weights, const FeatureRows& rows) {
  // Each 16-bit lane holds two tags. Summing the high bytes apart lets the low ones be recovered.
  Unsigned both{};
  Unsigned odd{};
#pragma GCC unroll 16
  for (const std::uint32_t row : rows) {
    Unsigned pairs;
    std::memcpy(&pairs, weights + row * kRowBytes, sizeof pairs);
    both += pairs;
    odd += pairs >> 8;
  }
  const Unsigned even = both - (odd << 8);

  // With the tag in the low four bits, one maximum finds the score and its owner. The padding
  // weights are the lowest possible, and their lanes lose ties.
  static_assert(kTaggerFeatures * 255 < 1 << 12);
  constexpr Unsigned kEvenRanks = {15, 13, 11, 9, 7, 5, 3, 1};
  const auto keyed = [](Unsigned sums, Unsigned ranks) {
    return reinterpret_cast<Signed>((sums << 4 | ranks) ^ 0x8000);
  };
  Signed best = max(keyed(even, kEvenRanks), keyed(odd, kEvenRanks - 1));
  best = max(best, __builtin_shufflevector(best, best, 4, 5, 6, 7, 0, 1, 2, 3));
  best = max(best, __builtin_shufflevector(best, best, 2, 3, 0, 1, 4, 5, 6, 7));
  return static_cast<Tag>(15 - ((best[0] > best[1] ? best[0] : best[1]) & 15));
}

}  // namespace

Tagger Tagger::builtin() { return Tagger({cled_tagger_weights, cled_tagger_weights_end}); }

Tagger::Tagger(std::string_view weights) : weights_(weights) {
  if (weights.size() != kRowCount * kRowBytes) {
    throw Error("the tagger's weights have the wrong size; rebuild them with `make tagger`");
  }
}

void Tagger::tag(std::span<const Token> sentence, std::span<Tag> tags) const {
  TagHistory history;
  for (std::size_t i = 0; i < sentence.size(); ++i) {
    tags[i] = best_tag(weights_.data(), feature_rows(sentence, i, history));
    history.push(tags[i]);
  }
}

TagCounts Tagger::count(std::string_view text) const {
  TagCounts counts{};
  std::array<Tag, Tokenizer::kMaxSentence> tags;
  Tokenizer tokenizer(text);
  for (auto tokens = tokenizer.next_sentence(); !tokens.empty();
       tokens = tokenizer.next_sentence()) {
    tag(tokens, tags);
    for (std::size_t i = 0; i < tokens.size(); ++i) ++counts[static_cast<std::size_t>(tags[i])];
  }
  return counts;
}

}  // namespace cled::text

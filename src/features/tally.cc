#include "features/tally.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace cled::features {
namespace {

using enum Rate;

// A sum that has faded to this is dropped: subnormal numbers are slow.
constexpr float kForgotten = 1e-3F;

using Four [[gnu::vector_size(4 * sizeof(float))]] = float;

struct Fading {
  const float* counts;
  float* sums;
  float* rates;
  float kept;

  // Gives the rates in [kFrom, kTo) as shares of `whole`.
  template <Rate kFrom, Rate kTo>
  void advance(float whole) const {
    static_assert((index_of(kTo) - index_of(kFrom)) % 4 == 0);
    const float factor = 1 / std::max(whole, 1.0F);
    for (std::size_t i = index_of(kFrom); i < index_of(kTo); i += 4) {
      Four sum;
      Four count;
      std::memcpy(&sum, &sums[i], sizeof sum);
      std::memcpy(&count, &counts[i], sizeof count);
      sum = sum * kept + count;
      sum = sum < kForgotten ? 0 : sum;
      const Four rate = sum * factor;
      std::memcpy(&sums[i], &sum, sizeof sum);
      std::memcpy(&rates[i], &rate, sizeof rate);
    }
  }
};

}  // namespace

void Tally::close(std::size_t bytes, Signals& signals) {
  std::array<float, kRateCount> counts;
  for (std::size_t i = 0; i < kRateCount; ++i)
    counts[i] = static_cast<float>(std::exchange(counts_[i], 0));
  const float fullness = std::min(1.0F, static_cast<float>(bytes) / kWindowBytes);
  for (std::size_t scale = 0; scale < kScales.size(); ++scale) {
    const float kept = 1 - (1 - kScales[scale].kept) * fullness;
    auto& sums = sums_[scale];
    const Fading fading{counts.data(), sums.data(), &signals[scale * kRateCount], kept};
    fading.advance<letters, words>(bytes_[scale] =
                                       bytes_[scale] * kept + static_cast<float>(bytes));
    fading.advance<words, unknown_words>(sums[index_of(pieces)]);
    fading.advance<unknown_words, content_repeats>(sums[index_of(words)]);
    fading.advance<content_repeats, kRates>(sums[index_of(content_words)]);
  }
}

}  // namespace cled::features

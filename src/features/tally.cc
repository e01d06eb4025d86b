#include "features/tally.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace cled::features {
namespace {

// A sum that has faded to this is dropped: subnormal numbers are slow.
constexpr float kForgotten = 1e-3F;

using Four [[gnu::vector_size(4 * sizeof(float))]] = float;

struct Fading {
  const float* counts;
  float* sums;
  float* rates;
  float kept;

  // Gives the rates of one form as shares of `whole`.
  template <table::Form kForm>
  void advance(float whole) const {
    constexpr std::size_t kFrom = first_slot(kForm);
    constexpr std::size_t kTo = first_slot(static_cast<table::Form>(kForm + 1));
    const float factor = 1 / std::max(whole, 1.0F);
    for (std::size_t i = kFrom; i < kTo; i += 4) {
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
  constexpr Rate kPieces = "pieces";
  constexpr Rate kWords = "words";
  constexpr Rate kContentWords = "content_words";
  std::array<float, kRateSlots> counts;
  for (std::size_t i = 0; i < kRateSlots; ++i)
    counts[i] = static_cast<float>(std::exchange(counts_[i], 0));
  const float fullness = std::min(1.0F, static_cast<float>(bytes) / kWindowBytes);
  for (std::size_t scale = 0; scale < kScales.size(); ++scale) {
    const float kept = 1 - (1 - kScales[scale].kept) * fullness;
    auto& sums = sums_[scale];
    const Fading fading{counts.data(), sums.data(), &signals.slots[scale * kRateSlots], kept};
    bytes_[scale] = bytes_[scale] * kept + static_cast<float>(bytes);
    fading.advance<table::kPerByte>(bytes_[scale]);
    fading.advance<table::kPerPiece>(sums[kPieces.at]);
    fading.advance<table::kPerWord>(sums[kWords.at]);
    fading.advance<table::kPerContentWord>(sums[kContentWords.at]);
  }
}

}  // namespace cled::features

#include "features/ledger.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "features/prompt.h"
#include "features/repetition.h"

namespace cled::features {
namespace {

using text::PieceKind;
using enum Rate;

// A comparison of these gives -1 in each lane where it holds, and 0 elsewhere.
template <typename T, std::size_t kWidth>
using Vector [[gnu::vector_size(kWidth * sizeof(T))]] = T;

// Each half of the lanes must add up to less than 256.
template <typename Bytes>
std::int32_t total(Bytes bytes) {
  std::array<std::uint64_t, 2> halves{};
  std::memcpy(halves.data(), &bytes, sizeof bytes);
  constexpr std::uint64_t kOnes = 0x0101010101010101;
  return static_cast<std::int32_t>((halves[0] * kOnes >> 56) + (halves[1] * kOnes >> 56));
}

// All of the lanes must.
template <typename Bytes>
std::int32_t small_total(Bytes bytes) {
  std::array<std::uint64_t, 2> halves{};
  std::memcpy(halves.data(), &bytes, sizeof bytes);
  return static_cast<std::int32_t>((halves[0] + halves[1]) * 0x0101010101010101 >> 56);
}

template <typename Bytes>
void raise(std::uint8_t& highest, Bytes bytes) {
  std::array<std::uint8_t, sizeof bytes> lanes;
  std::memcpy(lanes.data(), &bytes, sizeof bytes);
  for (const std::uint8_t lane : lanes) highest = std::max(highest, lane);
}

template <std::size_t kWidth>
class Rows {
 public:
  using Bytes = Vector<std::int8_t, kWidth>;

  Rows(const Ledger& ledger, std::size_t start, Tally& tally)
      : ledger_(ledger), start_(start), tally_(tally) {
    constexpr std::array<std::int8_t, Ledger::kLanes> kNumbers = {0, 1, 2,  3,  4,  5,  6,  7,
                                                                  8, 9, 10, 11, 12, 13, 14, 15};
    std::memcpy(&used_, kNumbers.data(), sizeof used_);
    used_ = used_ <= static_cast<std::int8_t>(ledger.rows - start);
  }

  // Gives which pairs are new to the lexicon, the prompt and the text.
  Bytes count_pairs(Ledger::Worst& worst) const {
    // From this sum of two frequencies on, chance alone would have put the pair in the lexicon.
    constexpr std::int8_t kExpectedFrom = 17;
    const Bytes of_words = wordlike(0) & wordlike(1) & used_;
    const Bytes unprompted = (of(ledger_.pair_prompted) == 0) & used_;
    const Bytes affinity = of(ledger_.affinity) & used_;
    const Bytes expected = of(ledger_.frequency) + of(ledger_.frequency, 1) - kExpectedFrom;
    const Bytes rarity = ((affinity == 1) & 3) | ((affinity == 2) & 1);
    const Bytes surprise = ((expected & (expected > 0) & (affinity == 0)) | rarity) & unprompted;
    count(known_pairs, affinity != 0);
    add(pair_affinity, affinity);
    add(pair_surprise, surprise);
    count(odd_word_pairs, of_words & (surprise >= 2));
    raise(worst.pair, surprise & of_words);

    // The classes judge the pairs that are too rare for the lexicon to have met.
    const Bytes kin = of(ledger_.kin);
    const Bytes doubt = (-kin - 2) & (kin < -2) & (affinity < 3) & unprompted;
    tally_[kin_affinity] += total((kin + 20) & used_);
    tally_[kin_surprise] += total(doubt);
    raise(worst.kin, doubt & of_words);

    const Bytes repeated = within(ledger_.pair_distance, Recency::kNever - 1);
    const Bytes fresh = (affinity == 0) & unprompted & ~repeated;
    count(pair_repeats, repeated);
    count(close_pair_repeats, within(ledger_.pair_distance, kCloseBytes));
    count(phrase_repeats, within(ledger_.phrase_distance, Recency::kNever - 1));
    count(close_phrase_repeats, within(ledger_.phrase_distance, kCloseBytes));
    count(piece_repeats, within(ledger_.piece_distance, kCloseBytes));
    count(prompt_pairs, used_ & ~unprompted);
    count(new_pairs, fresh);
    return fresh;
  }

  void count_words(Bytes in_new_pair) const {
    const Bytes word = wordlike(0) & used_;
    const Bytes size = of(ledger_.size) & word;
    const Bytes big = of(ledger_.capitals) & word;
    const Bytes big_first = of(ledger_.capitalised) & word;
    const Bytes frequency = of(ledger_.frequency) & word;
    const Bytes common = frequency >= static_cast<std::int8_t>(kCommonFrequency);
    const Bytes glued = of(ledger_.glued) != 0;
    const Bytes ascii = (of(ledger_.wide) == 0) & word;
    count(words, word);
    add(letters, size);
    add(capitals, big);
    add(capitalised, big_first);
    add(word_frequency, frequency);
    count(common_words, common);
    count(content_words, word & ~common);
    count(inner_capitals, (big > big_first) & (big + big < size));
    count(single_letters, (size == 1) & ~glued);

    const Bytes again = word & ~common & within(ledger_.piece_distance, Recency::kNever - 1);
    count(content_repeats, again);
    // A fault often pushes one word in again and again, where it does not fit.
    count(misfit_repeats, again & in_new_pair);

    const Bytes before = of(ledger_.first, 1);
    const Bytes stop = (before == '.') | (before == '!') | (before == '?');
    const Bytes pause = stop | (before == ',') | (before == ';');
    count(stray_capitals,
          (big_first != 0) & common & (size > 1) & after(PieceKind::kWord) & (before >= 'a'));
    count(small_starts, ascii & stop & (of(ledger_.size, 1) == 1) & ~glued & (big_first == 0));
    count(glued_words, ascii & glued & (pause | after(PieceKind::kNumber)));
  }

 private:
  // Of these rows, or of those `back` before them.
  template <typename T>
  [[nodiscard]] Bytes of(const Ledger::Column<T>& column, std::size_t back = 0) const {
    Bytes bytes;
    std::memcpy(&bytes, &column[start_ - back], sizeof bytes);
    return bytes;
  }
  [[nodiscard]] Bytes within(const Ledger::Column<std::uint16_t>& distances,
                             std::uint16_t most) const {
    std::array<std::int8_t, kWidth> near;
    for (std::size_t i = 0; i < kWidth; ++i) near[i] = distances[start_ + i] <= most ? -1 : 0;
    return std::bit_cast<Bytes>(near) & used_;
  }
  [[nodiscard]] Bytes wordlike(std::size_t back) const {
    return of(ledger_.kind, back) <= static_cast<std::int8_t>(PieceKind::kIdeograph);
  }
  [[nodiscard]] Bytes after(PieceKind kind) const {
    return of(ledger_.kind, 1) == static_cast<std::int8_t>(kind);
  }
  void add(Rate rate, Bytes amounts) const { tally_[rate] += small_total(amounts); }
  void count(Rate rate, Bytes holds) const { add(rate, holds & 1); }

  const Ledger& ledger_;
  std::size_t start_;
  Tally& tally_;
  Bytes used_;
};

}  // namespace

template <std::size_t kWidth>
Ledger::Worst Ledger::settle(Tally& tally) {
  Worst worst;
  for (std::size_t start = 1; start <= rows; start += kWidth) {
    const Rows<kWidth> some(*this, start, tally);
    some.count_words(some.count_pairs(worst));
  }
  tally[pieces] += static_cast<std::int32_t>(rows);
  for (auto* column : {&kind, &size, &first, &frequency}) (*column)[0] = (*column)[rows];
  rows = 0;
  return worst;
}

template Ledger::Worst Ledger::settle<1>(Tally&);
template Ledger::Worst Ledger::settle<Ledger::kLanes>(Tally&);

}  // namespace cled::features

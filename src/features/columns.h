#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "features/tally.h"
#include "text/lexicon.h"

namespace cled::features {

// What was looked up for each piece of a window, white space within a line aside. It is kept by
// column, so that the counts which every piece adds to are made for many pieces at once.
struct Columns {
  static constexpr std::size_t kLanes = 16;
  // Row 0 is the last piece of the window before.
  template <typename T>
  using Column = std::array<T, 1 + kWindowBytes + kLanes>;

  std::size_t rows = 0;
  Column<std::uint8_t> kind{};
  Column<std::uint8_t> size{};
  Column<std::uint8_t> first{};
  Column<std::uint8_t> capitals{};
  Column<std::uint8_t> capitalised{};
  Column<std::uint8_t> wide{};
  Column<std::uint8_t> glued{};
  Column<std::uint8_t> frequency{};
  // These three are of the pair with the piece before.
  Column<std::uint8_t> affinity{};
  Column<std::int8_t> class_affinity{};
  Column<std::uint8_t> pair_prompted{};
  // Bytes since the same came last.
  Column<std::uint16_t> piece_distance{};
  Column<std::uint16_t> pair_distance{};
  Column<std::uint16_t> phrase_distance{};

  void begin_window() {
    for (auto* column : {&kind, &size, &first, &frequency}) (*column)[0] = (*column)[rows];
    rows = 0;
  }
};

// A comparison of these gives -1 in each lane where it holds, and 0 elsewhere.
template <typename T, std::size_t kWidth>
using Lanes [[gnu::vector_size(kWidth * sizeof(T))]] = T;

// So many rows from `start` on. `kWidth` is Columns::kLanes, or 1 for the plain version.
template <std::size_t kWidth>
class Rows {
 public:
  using Bytes = Lanes<std::int8_t, kWidth>;

  Rows(const Columns& all, std::size_t start, Tally& tally)
      : columns(all), size(std::min(kWidth, all.rows + 1 - start)), start_(start), tally_(tally) {
    constexpr std::array<std::int8_t, Columns::kLanes> kNumbers = {0, 1, 2,  3,  4,  5,  6,  7,
                                                                   8, 9, 10, 11, 12, 13, 14, 15};
    std::memcpy(&used, kNumbers.data(), sizeof used);
    used = used < static_cast<std::int8_t>(size);
    word = wordlike(0) & used;
    after_word = word & wordlike(1);
    common = (of(columns.frequency) & word) >= static_cast<std::int8_t>(text::kCommonFrequency);
    unprompted = (of(columns.pair_prompted) == 0) & used;
    repeated_pair = within(columns.pair_distance, UINT16_MAX - 1);
    new_pair = (of(columns.affinity) == 0) & unprompted & ~repeated_pair;
  }

  // Of these rows, or of those `back` before them.
  template <typename T>
  [[nodiscard]] Bytes of(const Columns::Column<T>& column, std::size_t back = 0) const {
    Bytes bytes;
    std::memcpy(&bytes, &column[start_ - back], sizeof bytes);
    return bytes;
  }
  [[nodiscard]] Bytes within(const Columns::Column<std::uint16_t>& distances,
                             std::uint16_t most) const {
    std::array<std::int8_t, kWidth> near;
    for (std::size_t i = 0; i < kWidth; ++i) near[i] = distances[start_ + i] <= most ? -1 : 0;
    return std::bit_cast<Bytes>(near) & used;
  }
  [[nodiscard]] Bytes after(text::PieceKind kind) const {
    return of(columns.kind, 1) == static_cast<std::int8_t>(kind);
  }

  // The lanes must add up to less than 256.
  void add(Rate rate, Bytes amounts) const {
    const auto [low, high] = halves_of(amounts);
    tally_.add(rate, (low + high) * kOnes >> 56);
  }
  // Each half of them must.
  void add_large(Rate rate, Bytes amounts) const {
    const auto [low, high] = halves_of(amounts);
    tally_.add(rate, (low * kOnes >> 56) + (high * kOnes >> 56));
  }
  void count(Rate rate, Bytes holds) const { add(rate, holds & 1); }

  static void raise(std::uint8_t& highest, Bytes amounts) {
    for (const std::uint8_t lane : std::bit_cast<std::array<std::uint8_t, kWidth>>(amounts))
      highest = std::max(highest, lane);
  }

  // A bit for each row, the first lowest.
  static std::uint32_t bits_of(Bytes holds) {
    constexpr std::uint64_t kGather = 0x0102040810204080;
    const auto [low, high] = halves_of(holds & 1);
    return static_cast<std::uint32_t>(low * kGather >> 56 | high * kGather >> 56 << 8);
  }

  const Columns& columns;
  std::size_t size;
  Bytes used;
  Bytes word;
  Bytes after_word;  // It is a word, and so is the piece before.
  Bytes common;
  Bytes unprompted;  // The prompt lacks the pair.
  Bytes repeated_pair;
  Bytes new_pair;  // To the lexicon, the prompt and the text.

 private:
  static constexpr std::uint64_t kOnes = 0x0101010101010101;

  static std::array<std::uint64_t, 2> halves_of(Bytes bytes) {
    std::array<std::uint64_t, 2> halves{};
    std::memcpy(halves.data(), &bytes, sizeof bytes);
    return halves;
  }
  [[nodiscard]] Bytes wordlike(std::size_t back) const {
    return of(columns.kind, back) <= static_cast<std::int8_t>(text::PieceKind::kIdeograph);
  }

  std::size_t start_;
  Tally& tally_;
};

// Follows how many rows in a row something holds for.
class RowRun {
 public:
  // Takes Rows::bits_of so many rows, and gives the longest run that reaches into them.
  std::uint32_t extend(std::uint32_t bits, std::size_t rows) {
    const auto first = static_cast<std::uint32_t>(std::countr_one(bits));
    std::uint32_t longest = first == 0 ? 0 : length_ + first;
    length_ = first == rows ? longest : std::countl_one(bits << (32 - rows));
    for (std::uint32_t length = 1; bits != 0; bits &= bits >> 1)
      longest = std::max(longest, length++);
    return longest;
  }

 private:
  std::uint32_t length_ = 0;
};

}  // namespace cled::features

#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "features/tally.h"

namespace cled::features {

// Repeats within so many bytes are close.
inline constexpr std::uint16_t kCloseBytes = 96;

// What was looked up for each piece of a window, white space within a line aside. It is kept by
// column, so that the counts which every piece adds to are made for many pieces at once.
struct Ledger {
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
  Column<std::uint8_t> affinity{};  // With the piece before, as is `kin`.
  Column<std::int8_t> kin{};
  Column<std::uint8_t> pair_prompted{};  // The prompt has the same pair.
  Column<std::uint16_t> piece_distance{};
  Column<std::uint16_t> pair_distance{};
  Column<std::uint16_t> phrase_distance{};

  // Of two words in a row.
  struct Worst {
    std::uint8_t pair = 0;
    std::uint8_t kin = 0;
  };

  // Adds all rows to the tally, and begins anew. `kWidth` is kLanes, or 1 for the plain version.
  template <std::size_t kWidth = kLanes>
  Worst settle(Tally& tally);
};

}  // namespace cled::features

#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

// The forms in which a server may hold a row of numbers, and what one flipped bit does in each.
namespace cled::lab {

enum class Format { kF32, kF16, kBf16, kInt8, kFp8, kQ8, kQ4 };
inline constexpr std::array<std::string_view, 7> kFormatNames = {"f32", "f16",  "bf16", "int8",
                                                                 "fp8", "q8_0", "q4_0"};

// A quantised format keeps a small value for each number, and a scale for each block of them.
enum class Part { kValue, kScale };
inline constexpr std::array<std::string_view, 2> kPartNames = {"value", "scale"};

struct Storage {
  Format format = Format::kF32;
  Part part = Part::kValue;

  [[nodiscard]] bool is_quantised() const { return format >= Format::kInt8; }
  [[nodiscard]] unsigned bits() const;
  // How many numbers of a row that wide share one value or scale.
  [[nodiscard]] std::size_t sharers(std::size_t width) const;
  bool operator==(const Storage&) const = default;
};

// For each number of the row, the bits of its value or of its block's scale.
void read_bits(std::span<const float> row, Storage storage, std::span<std::uint32_t> bits);

// Which bits of a number go wrong, and how.
struct BadBits {
  std::uint32_t mask = 0;
  std::optional<bool> stuck_at{};  // Otherwise they flip.

  [[nodiscard]] std::uint32_t applied_to(std::uint32_t bits) const {
    return !stuck_at ? bits ^ mask : *stuck_at ? bits | mask : bits & ~mask;
  }
};

struct BitFlip {
  std::size_t column = 0;
  BadBits bad{};
  Storage storage{};

  // A float is rounded to the format and flipped. In a quantised format the block gains what the
  // flip would add to it, and none of the error of quantising, so that only the fault is measured.
  void apply(std::span<float> row) const { apply(row, row); }
  // The same in `out`, a copy of the row that may have flips in other values or scales.
  void apply(std::span<const float> row, std::span<float> out) const;
};

}  // namespace cled::lab

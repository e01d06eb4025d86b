#pragma once

#include <fp16.h>

#include <bit>
#include <cstdint>

namespace cled::lab {

enum class FloatFormat { kF32, kF16, kBf16 };

constexpr unsigned bits_in(FloatFormat format) { return format == FloatFormat::kF32 ? 32 : 16; }

inline float from_bits(std::uint32_t bits, FloatFormat format) {
  if (format == FloatFormat::kF16) return fp16_ieee_to_fp32_value(static_cast<std::uint16_t>(bits));
  return std::bit_cast<float>(format == FloatFormat::kBf16 ? bits << 16 : bits);
}

// Rounds to nearest, ties to even.
inline std::uint32_t to_bits(float value, FloatFormat format) {
  if (format == FloatFormat::kF16) return fp16_ieee_from_fp32_value(value);
  const auto bits = std::bit_cast<std::uint32_t>(value);
  return format == FloatFormat::kBf16 ? (bits + 0x7FFF + (bits >> 16 & 1)) >> 16 : bits;
}

}  // namespace cled::lab

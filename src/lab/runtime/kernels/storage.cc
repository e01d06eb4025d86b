#include "lab/runtime/kernels/storage.h"

#include <algorithm>
#include <cmath>

#include "lab/runtime/checkpoint/half.h"

namespace cled::lab {
namespace {

// NaN counts as `most`, so the cast is always defined.
int clamped(float whole, float least, float most) {
  return static_cast<int>(std::fmax(least, std::fmin(whole, most)));
}

std::uint32_t byte_of(float whole) { return static_cast<std::uint8_t>(clamped(whole, -127, 127)); }
float from_byte(std::uint32_t bits) { return static_cast<std::int8_t>(bits); }

// E4M3 has no infinity, and one NaN of each sign.
float from_e4m3(std::uint32_t bits) {
  const int exponent = static_cast<int>(bits >> 3 & 15);
  const auto steps = static_cast<float>((bits & 7) + (exponent > 0 ? 8 : 0));
  const float size =
      (bits & 0x7F) == 0x7F ? std::nanf("") : std::ldexp(steps, std::max(exponent, 1) - 10);
  return (bits & 0x80) != 0 ? -size : size;
}

std::uint32_t to_e4m3(float value) {
  const float size = std::fmin(std::abs(value), 448.0F);
  const int exponent = std::ilogb(std::max(size, 0x1p-6F));
  // A fraction that rounds up to 16 steps carries into the exponent.
  const int steps = static_cast<int>(std::nearbyint(std::ldexp(size, 3 - exponent)));
  return (std::signbit(value) ? 0x80 : 0) + (exponent + 6) * 8 + steps;
}

float over(float value, float scale) { return scale == 0 ? 0 : value / scale; }

struct Quantiser {
  std::size_t block;  // 0 is the whole row.
  FloatFormat scale_format;
  unsigned value_bits;
  float (*scale)(float extreme);  // Of the block's first number of the largest magnitude.
  std::uint32_t (*encode)(float value, float scale);
  float (*decode)(std::uint32_t bits);
};

// From Format::kInt8 on. The last two are ggml's, which multiplies by the inverse of a scale that
// it has not yet rounded.
constexpr std::array<Quantiser, 4> kQuantisers = {{
    {0, FloatFormat::kF32, 8, [](float extreme) { return std::abs(extreme) / 127; },
     [](float value, float scale) { return byte_of(std::nearbyint(over(value, scale))); },
     from_byte},
    {0, FloatFormat::kF32, 8, [](float extreme) { return std::abs(extreme) / 448; },
     [](float value, float scale) { return to_e4m3(over(value, scale)); }, from_e4m3},
    {32, FloatFormat::kF16, 8, [](float extreme) { return std::abs(extreme) / 127; },
     [](float value, float scale) { return byte_of(std::round(value * over(1, scale))); },
     from_byte},
    {32, FloatFormat::kF16, 4, [](float extreme) { return extreme / -8; },
     [](float value, float scale) -> std::uint32_t {
       return clamped(value * over(1, scale) + 8.5F, 0, 15);
     },
     [](std::uint32_t bits) { return static_cast<float>(bits) - 8; }},
}};

const Quantiser& quantiser_of(Format format) {
  return kQuantisers[static_cast<std::size_t>(format) - static_cast<std::size_t>(Format::kInt8)];
}

FloatFormat float_format_of(Format format) {
  if (format == Format::kF32) return FloatFormat::kF32;
  return format == Format::kF16 ? FloatFormat::kF16 : FloatFormat::kBf16;
}

struct QuantisedBlock {
  QuantisedBlock(const Quantiser& quantiser, std::span<const float> row, std::size_t column) {
    const std::size_t size = quantiser.block == 0 ? row.size() : quantiser.block;
    first = column / size * size;
    end = std::min(first + size, row.size());
    scale = quantiser.scale(std::ranges::max(row.subspan(first, end - first), {},
                                             [](float value) { return std::abs(value); }));
    scale_bits = to_bits(scale, quantiser.scale_format);
  }

  std::size_t first;
  std::size_t end;
  float scale;  // Before it is rounded for storing.
  std::uint32_t scale_bits;
};

}  // namespace

unsigned Storage::bits() const {
  if (!is_quantised()) return bits_in(float_format_of(format));
  const Quantiser& quantiser = quantiser_of(format);
  return part == Part::kScale ? bits_in(quantiser.scale_format) : quantiser.value_bits;
}

std::size_t Storage::sharers(std::size_t width) const {
  if (part == Part::kValue) return 1;
  const std::size_t block = quantiser_of(format).block;
  return block == 0 ? width : block;
}

void read_bits(std::span<const float> row, Storage storage, std::span<std::uint32_t> bits) {
  if (!storage.is_quantised()) {
    const FloatFormat format = float_format_of(storage.format);
    std::ranges::transform(row, bits.begin(), [=](float value) { return to_bits(value, format); });
    return;
  }
  const Quantiser& quantiser = quantiser_of(storage.format);
  for (std::size_t i = 0; i < row.size();) {
    for (const QuantisedBlock block(quantiser, row, i); i < block.end; ++i) {
      bits[i] =
          storage.part == Part::kScale ? block.scale_bits : quantiser.encode(row[i], block.scale);
    }
  }
}

void BitFlip::apply(std::span<const float> row, std::span<float> out) const {
  if (!storage.is_quantised()) {
    const FloatFormat format = float_format_of(storage.format);
    out[column] = from_bits(bad.applied_to(to_bits(row[column], format)), format);
    return;
  }
  const Quantiser& quantiser = quantiser_of(storage.format);
  const QuantisedBlock block(quantiser, row, column);
  const auto shift = [&](std::size_t i, BadBits of_value, BadBits of_scale) {
    const std::uint32_t bits = quantiser.encode(row[i], block.scale);
    out[i] =
        row[i] + (quantiser.decode(of_value.applied_to(bits)) *
                      from_bits(of_scale.applied_to(block.scale_bits), quantiser.scale_format) -
                  quantiser.decode(bits) * from_bits(block.scale_bits, quantiser.scale_format));
  };
  if (storage.part == Part::kValue) return shift(column, bad, {});
  for (std::size_t i = block.first; i < block.end; ++i) shift(i, {}, bad);
}

}  // namespace cled::lab

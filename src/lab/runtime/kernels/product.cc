#include "lab/runtime/kernels/product.h"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "lab/runtime/kernels/product.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cled::lab::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::CappedTag<float, 16>;
using Vector = hn::Vec<Tag>;

constexpr std::size_t kLanes = hn::MaxLanes(Tag());
constexpr std::size_t kTileRows = 6;
constexpr std::size_t kLine = 16;  // Floats in a cache line.

// The sums of a tile stay in registers: 24 of AVX-512's 32, or 12 of 16 elsewhere.
template <std::size_t kRows>
HWY_NOINLINE void multiply_tile(const Product& p, std::size_t first_row, const float* fetch, std::size_t fetch_step) {
  constexpr std::size_t kVectors = kLanes == 16 || kRows <= 2 ? 4 : 2;
  const Tag tag;
  const float* left = p.left + first_row * p.left_stride;
  for (std::size_t column = 0; column < kPanel; column += kVectors * kLanes) {
    float* out = p.out + first_row * p.out_stride + column;
    Vector sums[kRows][kVectors];
#pragma GCC unroll 24
    for (std::size_t i = 0; i < kRows * kVectors; ++i) {
      const float* place = out + i / kVectors * p.out_stride + i % kVectors * kLanes;
      sums[i / kVectors][i % kVectors] = p.accumulate ? hn::LoadU(tag, place) : hn::Zero(tag);
    }
    for (std::size_t k = 0; k < p.depth; ++k) {
      __builtin_prefetch(fetch + k * fetch_step, 0, 2);
      Vector weights[kVectors];
#pragma GCC unroll 4
      for (std::size_t v = 0; v < kVectors; ++v) weights[v] = hn::Load(tag, p.panel + k * kPanel + column + v * kLanes);
#pragma GCC unroll 6
      for (std::size_t r = 0; r < kRows; ++r) {
        const Vector input = hn::Set(tag, left[r * p.left_stride + k]);
#pragma GCC unroll 4
        for (std::size_t v = 0; v < kVectors; ++v) sums[r][v] = hn::MulAdd(input, weights[v], sums[r][v]);
      }
    }
#pragma GCC unroll 24
    for (std::size_t i = 0; i < kRows * kVectors; ++i) {
      hn::StoreU(sums[i / kVectors][i % kVectors], tag, out + i / kVectors * p.out_stride + i % kVectors * kLanes);
    }
  }
}

void multiply(const Product& p) {
  static constexpr decltype(&multiply_tile<1>) kTiles[kTileRows] = {
      multiply_tile<1>, multiply_tile<2>, multiply_tile<3>, multiply_tile<4>, multiply_tile<5>, multiply_tile<6>};
  const std::size_t tiles = (p.rows + kTileRows - 1) / kTileRows;
  for (std::size_t tile = 0; tile < tiles; ++tile) {
    // Each of the last four tiles fetches a quarter of the upcoming panel, a line a step.
    const std::size_t quarter = tile + std::min(tiles, kPanel / kLine) - tiles;
    const bool fetches = p.upcoming != nullptr && tiles > 1 && quarter < kPanel / kLine;
    const std::size_t first = tile * p.rows / tiles;
    kTiles[(tile + 1) * p.rows / tiles - first - 1](
        p, first, fetches ? p.upcoming + quarter * p.depth * kLine : p.panel, fetches ? kLine : 0);
  }
}

}  // namespace cled::lab::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cled::lab {

HWY_EXPORT(multiply);
void multiply(const Product& product) { HWY_DYNAMIC_DISPATCH(multiply)(product); }

}  // namespace cled::lab
#endif

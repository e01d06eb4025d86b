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
constexpr std::size_t kLineBytes = 64;
constexpr std::size_t kAhead = 8 * kPanel;  // A panel is too large for the first-level cache.

// The sums of a tile stay in registers: 24 of AVX-512's 32, or 12 of 16 elsewhere.
constexpr std::size_t vectors_for(std::size_t rows) { return kLanes == 16 || rows <= 2 ? 4 : 2; }

// Reads ahead by `step` bytes for each step in depth.
struct Fetch {
  const char* place;
  std::size_t step;
};

template <std::size_t kRows, std::size_t kVectors = vectors_for(kRows)>
HWY_NOINLINE void multiply_tile(const Product& p, std::size_t first_row, Fetch fetch) {
  const Tag tag;
  for (std::size_t column = 0; column < kPanel; column += kVectors * kLanes) {
    float* out = p.out + first_row * p.out_stride + column;
    Vector sums[kRows][kVectors];
#pragma GCC unroll 24
    for (std::size_t i = 0; i < kRows * kVectors; ++i) {
      const float* place = out + i / kVectors * p.out_stride + i % kVectors * kLanes;
      sums[i / kVectors][i % kVectors] = p.accumulate ? hn::LoadU(tag, place) : hn::Zero(tag);
    }
    const float* left[kRows];
#pragma GCC unroll 6
    for (std::size_t r = 0; r < kRows; ++r) {
      left[r] = p.left + (first_row + r) * p.left_stride;
      asm("" : "+r"(left[r]));  // Or the compiler derives them from one another in every step.
    }
    const float* panel = p.panel + column;
#pragma GCC unroll 2
    for (std::size_t k = 0, depth = p.depth; k < depth;
         ++k, panel += kPanel, fetch.place += fetch.step) {
      __builtin_prefetch(fetch.place, 0, 2);
      Vector weights[kVectors];
#pragma GCC unroll 4
      for (std::size_t v = 0; v < kVectors; ++v) {
        weights[v] = hn::Load(tag, panel + v * kLanes);
        if (kLanes * sizeof(float) == kLineBytes) __builtin_prefetch(panel + v * kLanes + kAhead);
      }
#pragma GCC unroll 6
      for (std::size_t r = 0; r < kRows; ++r) {
        const Vector input = hn::Set(tag, left[r][k]);
#pragma GCC unroll 4
        for (std::size_t v = 0; v < kVectors; ++v)
          sums[r][v] = hn::MulAdd(input, weights[v], sums[r][v]);
      }
    }
#pragma GCC unroll 24
    for (std::size_t i = 0; i < kRows * kVectors; ++i) {
      hn::StoreU(sums[i / kVectors][i % kVectors], tag,
                 out + i / kVectors * p.out_stride + i % kVectors * kLanes);
    }
  }
}

void multiply(const Product& p) {
  static constexpr decltype(&multiply_tile<1>) kTiles[kTileRows] = {
      multiply_tile<1>, multiply_tile<2>, multiply_tile<3>,
      multiply_tile<4>, multiply_tile<5>, multiply_tile<6>};
  constexpr std::size_t kFetchingTiles = 16;
  const std::size_t tiles = (p.rows + kTileRows - 1) / kTileRows;
  // The last few tiles share out the upcoming panel, so that memory works as evenly as the cores.
  const std::size_t fetching = std::min(tiles, kFetchingTiles);
  const std::size_t sweeps = kPanel / (vectors_for(p.rows) * kLanes);
  const std::size_t step =
      std::min(kLineBytes, (kPanel * sizeof(float) - 1) / (fetching * sweeps) + 1);
  const char* upcoming = reinterpret_cast<const char*>(p.upcoming);
  for (std::size_t tile = 0; tile < tiles; ++tile) {
    Fetch fetch{reinterpret_cast<const char*>(p.out), 0};
    if (upcoming != nullptr && tile + fetching >= tiles) {
      fetch = {upcoming, step};
      upcoming += step * sweeps * p.depth;
    }
    const std::size_t first = tile * p.rows / tiles;
    kTiles[(tile + 1) * p.rows / tiles - first - 1](p, first, fetch);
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

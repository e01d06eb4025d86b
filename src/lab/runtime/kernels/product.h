#pragma once

#include <cstddef>

#include "lab/runtime/kernels/matrix.h"

namespace cled::lab {

// A multiple of so many rows is multiplied fastest.
inline constexpr std::size_t kTileRows = 6;

// out[rows][kPanel] = left[rows][depth] * panel[depth][kPanel].
struct Product {
  const float* left;
  std::size_t left_stride;
  const float* panel;
  float* out;
  std::size_t out_stride;
  std::size_t rows;
  std::size_t depth;
  bool accumulate = false;          // Continue the sums that `out` holds.
  const float* upcoming = nullptr;  // A panel of the same depth to fetch into the cache meanwhile.
};

// Each output is one chain of fused multiply-adds, in the order of `depth`. Unlike a BLAS's, its
// bits therefore depend on neither the other rows, the threads nor the width of the vectors, which
// is what makes every shortcut of the lab exact.
void multiply(const Product& product);

}  // namespace cled::lab

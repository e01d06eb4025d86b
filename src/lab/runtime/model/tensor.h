#pragma once

#include <cstddef>
#include <vector>

#include "lab/runtime/kernels/matrix.h"

namespace cled::lab {

// Weights in blocks. A vector is one block. A matrix has one for every kPanel rows, transposed, so
// that a block is a panel for multiply().
class Tensor {
 public:
  struct Place {
    std::size_t block;
    std::size_t offset;
  };

  static Tensor vector(std::size_t size) { return {1, size, panels_for(size) * kPanel, 1}; }
  static Tensor matrix(std::size_t rows, std::size_t columns) {
    return {rows, columns, columns * kPanel, kPanel};
  }

  [[nodiscard]] std::size_t rows() const { return rows_; }
  [[nodiscard]] std::size_t columns() const { return columns_; }
  [[nodiscard]] std::size_t size() const { return rows_ * columns_; }
  [[nodiscard]] std::size_t blocks() const { return panels_for(rows_); }
  [[nodiscard]] std::size_t block_size() const { return block_size_; }
  [[nodiscard]] const float* block(std::size_t index) const {
    return values_.data() + index * block_size_;
  }

  [[nodiscard]] Place place(std::size_t row, std::size_t column) const {
    return {row / kPanel, column * column_step_ + row % kPanel};
  }

  // By row-major index, as in the checkpoint.
  [[nodiscard]] float at(std::size_t index) const {
    const Place where = place(index / columns_, index % columns_);
    return block(where.block)[where.offset];
  }

  [[nodiscard]] std::vector<float> row(std::size_t index) const {
    const float* first = block(index / kPanel) + index % kPanel;
    std::vector<float> values(columns_);
    for (std::size_t column = 0; column < columns_; ++column)
      values[column] = first[column * column_step_];
    return values;
  }

  // From the block's rows, row-major. Each block is set once, before the tensor is used.
  void set_block(std::size_t index, const float* values) {
    float* out = values_.data() + index * block_size_;
    std::fill_n(out, block_size_, 0.0F);
    const std::size_t count = std::min(kPanel, rows_ - index * kPanel);
    for (std::size_t column = 0; column < columns_; ++column) {
      for (std::size_t row = 0; row < count; ++row)
        out[column * column_step_ + row] = values[row * columns_ + column];
    }
  }

 private:
  Tensor(std::size_t rows, std::size_t columns, std::size_t block_size, std::size_t column_step)
      : rows_(rows),
        columns_(columns),
        block_size_(block_size),
        column_step_(column_step),
        values_(blocks() * block_size) {}

  std::size_t rows_;
  std::size_t columns_;
  std::size_t block_size_;
  std::size_t column_step_;
  Floats values_;
};

}  // namespace cled::lab

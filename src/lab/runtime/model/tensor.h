#pragma once

#include <cstddef>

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

// One weight with another value. The model stays read-only: rows that carry a patch read its copy
// of one block instead, so a batch can hold a different fault in every row.
struct Patch {
  Patch(const Tensor& target, std::size_t index, float value)
      : tensor(&target), row(index / target.columns()) {
    const Tensor::Place where = target.place(row, index % target.columns());
    block = where.block;
    values = Floats(target.block(block), target.block_size());
    values.data()[where.offset] = value;
  }

  const Tensor* tensor;
  std::size_t row;
  std::size_t block;
  Floats values;
  bool output_only = false;  // Of a tied embedding: looking tokens up is spared.
  std::size_t onset = 0;     // The first output token that is computed with it.
};

// `patch` may be null.
inline const float* block_of(const Tensor& tensor, std::size_t block, const Patch* patch) {
  const bool patched = patch != nullptr && patch->tensor == &tensor && patch->block == block;
  return patched ? patch->values.data() : tensor.block(block);
}

inline float value_of(const Tensor& tensor, std::size_t row, std::size_t column,
                      const Patch* patch) {
  const Tensor::Place where = tensor.place(row, column);
  return block_of(tensor, where.block, patch)[where.offset];
}

}  // namespace cled::lab

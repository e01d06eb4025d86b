#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <new>

namespace cled::lab {

// Products are made this many output columns at a time.
inline constexpr std::size_t kPanel = 64;

constexpr std::size_t panels_for(std::size_t count) { return (count + kPanel - 1) / kPanel; }

// Aligned and, for speed, not initialised.
class Floats {
 public:
  Floats() = default;
  explicit Floats(std::size_t size);
  Floats(const float* values, std::size_t size) : Floats(size) {
    std::copy_n(values, size, data());
  }

  static Floats zeros(std::size_t size) {
    Floats floats(size);
    std::fill_n(floats.data(), size, 0.0F);
    return floats;
  }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] float* data() { return data_.get(); }
  [[nodiscard]] const float* data() const { return data_.get(); }

 private:
  static constexpr std::align_val_t kAlignment{64};
  struct Free {
    void operator()(float* data) const { operator delete(data, kAlignment); }
  };

  std::size_t size_ = 0;
  std::unique_ptr<float, Free> data_;
};

// Rows padded to whole panels, so that kernels need no code for tails.
class Matrix {
 public:
  Matrix() = default;
  Matrix(std::size_t rows, std::size_t columns)
      : rows_(rows),
        columns_(columns),
        stride_(panels_for(columns) * kPanel + kSkew),
        values_(rows * stride_) {}

  [[nodiscard]] std::size_t rows() const { return rows_; }
  [[nodiscard]] std::size_t columns() const { return columns_; }
  [[nodiscard]] std::size_t stride() const { return stride_; }
  [[nodiscard]] float* row(std::size_t index) { return values_.data() + index * stride_; }
  [[nodiscard]] const float* row(std::size_t index) const {
    return values_.data() + index * stride_;
  }

  [[nodiscard]] Matrix slice(std::size_t first, std::size_t count) const {
    Matrix part(count, columns_);
    std::copy_n(row(first), count * stride_, part.row(0));
    return part;
  }

 private:
  static constexpr std::size_t kSkew = 16;  // Keeps neighbouring rows out of one cache set.

  std::size_t rows_ = 0;
  std::size_t columns_ = 0;
  std::size_t stride_ = 0;
  Floats values_;
};

}  // namespace cled::lab

#include "lab/faults/weight_bits.h"

#include <tbb/parallel_for_each.h>

#include <algorithm>
#include <bit>
#include <utility>

namespace cled::lab {

WeightBits::WeightBits(std::vector<Parameter> tensors, Storage storage, std::uint32_t mask,
                       Direction direction)
    : tensors_(std::move(tensors)), storage_(storage), mask_(mask), direction_(direction) {
  for (std::size_t index = 0; index < tensors_.size(); ++index) {
    for (std::size_t row = 0; row < tensors_[index].tensor->rows(); row += kPanel)
      blocks_.push_back({index, row});
  }
  tbb::parallel_for_each(blocks_, [this](Block& block) { block.end = count(block); });
  std::uint64_t total = 0;
  for (Block& block : blocks_) block.end = total += block.end;
}

std::vector<std::uint32_t> WeightBits::selected_bits(const Tensor& tensor, std::size_t row) const {
  std::vector<std::uint32_t> selected(tensor.columns(), mask_);
  if (direction_ == Direction::kAny) return selected;
  read_bits(tensor.row(row), storage_, selected);
  for (std::uint32_t& bits : selected)
    bits = mask_ & (direction_ == Direction::kOneToZero ? bits : ~bits);
  return selected;
}

std::uint64_t WeightBits::count(const Block& block) const {
  const Tensor& tensor = *tensors_[block.tensor].tensor;
  const std::size_t end = std::min(block.first_row + kPanel, tensor.rows());
  if (direction_ == Direction::kAny)
    return (end - block.first_row) * tensor.columns() * std::popcount(mask_);
  std::uint64_t total = 0;
  for (std::size_t row = block.first_row; row < end; ++row) {
    for (const std::uint32_t bits : selected_bits(tensor, row))
      total += bits == 0 ? 0 : std::popcount(bits);
  }
  return total;
}

Fault WeightBits::at(std::uint64_t rank) const {
  const auto block = std::ranges::upper_bound(blocks_, rank, {}, &Block::end);
  if (block != blocks_.begin()) rank -= block[-1].end;
  const Parameter& weights = tensors_[block->tensor];
  const std::size_t columns = weights.tensor->columns();
  std::size_t row = block->first_row;
  if (direction_ == Direction::kAny) {
    row += rank / (columns * std::popcount(mask_));
    rank %= columns * std::popcount(mask_);
  }
  for (std::size_t index = row * columns;; ++row) {
    for (std::uint32_t bits : selected_bits(*weights.tensor, row)) {
      for (; bits != 0; bits &= bits - 1) {
        if (rank-- == 0) return {weights.name, index, 1U << std::countr_zero(bits)};
      }
      ++index;
    }
  }
}

}  // namespace cled::lab

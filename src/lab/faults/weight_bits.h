#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "lab/faults/fault.h"

namespace cled::lab {

enum class Direction { kAny, kZeroToOne, kOneToZero };
inline constexpr std::array<std::string_view, 3> kDirectionNames = {"any", "0to1", "1to0"};

// Some bits of some weights. They are numbered by tensor, index and bit, an order that stored
// campaigns rely on.
class WeightBits {
 public:
  WeightBits(std::vector<Parameter> tensors, Storage storage, std::uint32_t mask,
             Direction direction);

  [[nodiscard]] std::uint64_t size() const { return blocks_.empty() ? 0 : blocks_.back().end; }
  // Without an injection.
  [[nodiscard]] Fault at(std::uint64_t rank) const;

 private:
  struct Block {
    std::size_t tensor;
    std::size_t first_row;
    std::uint64_t end = 0;  // How many bits this and the earlier blocks hold.
  };

  [[nodiscard]] std::vector<std::uint32_t> selected_bits(const Tensor& tensor,
                                                         std::size_t row) const;
  [[nodiscard]] std::uint64_t count(const Block& block) const;

  std::vector<Parameter> tensors_;
  Storage storage_;
  std::uint32_t mask_;
  Direction direction_;
  std::vector<Block> blocks_;
};

}  // namespace cled::lab

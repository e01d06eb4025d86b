#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace cled::forest {

// Stands each feature's value by the number of edges below it, which is all that a tree needs.
class Bins {
 public:
  static constexpr std::size_t kCount = 128;

  // Places the edges by `sample`, which is row after row.
  Bins(std::span<const float> sample, std::size_t feature_count);

  [[nodiscard]] std::size_t feature_count() const { return edges_.size() / kCount; }

  // A value's ordinal is above edge(feature, bin) if and only if its bin is above `bin`.
  [[nodiscard]] std::uint32_t edge(std::size_t feature, std::size_t bin) const {
    return edges_[feature * kCount + bin];
  }

  void append(std::span<const float> row, std::vector<std::uint8_t>& binned) const;

 private:
  std::vector<std::uint32_t> edges_;  // Unused ones are above every ordinal.
};

}  // namespace cled::forest

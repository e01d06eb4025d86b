#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace cled::rules {

// Tells when a text has stopped saying anything new, however its old sentences are reordered or
// numbered. A rolling hash picks one in 16 of its stretches of 32 bytes, by their content alone,
// and remembers some thousands of them. Fresh text brings about 32 new ones a block.
class Novelty {
 public:
  static constexpr std::size_t kBlockBytes = 512;

  Novelty() {}  // NOLINT(modernize-use-equals-default): short texts never need `seen_` cleared.

  // Of kBlockBytes.
  void add_block(std::string_view block);

  // How much of the text up to the last block is certainly stale, or 0.
  [[nodiscard]] std::size_t stale_bytes() const;

 private:
  std::size_t blocks_ = 0;
  std::uint64_t hash_ = 0;
  std::array<std::uint8_t, 32> new_in_block_{};  // By its number, modulo the size.
  std::array<std::uint16_t, 4096> seen_;
};

}  // namespace cled::rules

#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "cled/error.h"
#include "lab/faults/fault.h"

namespace cled::lab {

enum class Direction { kAny, kZeroToOne, kOneToZero };
inline constexpr std::array<std::string_view, 3> kDirectionNames = {"any", "0to1", "1to0"};

// Which bits may flip. An empty list allows all, so the default is the paper's fault model.
struct Selection {
  std::vector<std::size_t> bits{};
  Direction direction = Direction::kAny;
  std::vector<std::string> tensors{};  // Shell patterns.
  std::vector<Role> roles{};
  Side side = Side::kBoth;
  std::vector<std::size_t> layers{};
  Manner manner{};
};

struct EmptySelection : Error {
  EmptySelection()
      : Error(
            "no bit of the model fits all the choices of faults; loosen one (`cled-lab tensors` "
            "lists roles and layers)") {}
};

// The selected bits of a model's weights. They are numbered by tensor name, index and bit, an order
// that stored campaigns rely on.
class Population {
 public:
  // Throws EmptySelection, or Error for a pattern or a bit that cannot be meant.
  Population(const Model& model, const Selection& selection);

  // Uniform, and a function of its arguments alone.
  [[nodiscard]] Fault draw(std::uint64_t seed, std::size_t number) const;

 private:
  struct Block {
    const Parameter* parameter;
    std::size_t index;
    std::uint64_t end = 0;  // How many bits this and the earlier blocks hold.
  };

  [[nodiscard]] std::uint32_t selected_bits(float weight) const;
  [[nodiscard]] std::uint64_t count(const Block& block) const;

  Manner manner_;
  Direction direction_;
  std::uint32_t mask_ = 0;
  std::vector<Block> blocks_;
};

}  // namespace cled::lab

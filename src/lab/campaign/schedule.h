#pragma once

#include <algorithm>
#include <cstddef>

namespace cled::lab {

inline constexpr std::size_t kMaxFaults = 1'000'000;

// Which faults a campaign runs, and on which inputs. Faults are numbered from 1, and 0 is the
// healthy pass, which every shard runs on all inputs.
struct Schedule {
  std::size_t faults = 0;    // The goal, unless...
  std::size_t relevant = 0;  // ...this is above 0.
  std::size_t shard = 0;     // Below `shards`.
  std::size_t shards = 1;
  std::size_t inputs_per_fault =
      0;  // 0 is all. Otherwise each fault takes the next so many, in a ring.
  std::size_t inputs = 0;

  [[nodiscard]] bool holds(std::size_t fault) const {
    return fault == 0 || fault % shards == shard;
  }

  [[nodiscard]] std::size_t input_count(std::size_t fault) const {
    return fault == 0 || inputs_per_fault == 0 ? inputs : std::min(inputs_per_fault, inputs);
  }

  [[nodiscard]] std::size_t first_input(std::size_t fault) const {
    return input_count(fault) == inputs ? 0 : (fault - 1) * inputs_per_fault % inputs;
  }

  // One past the highest.
  [[nodiscard]] std::size_t end_input(std::size_t fault) const {
    return std::min(inputs, first_input(fault) + input_count(fault));
  }

  [[nodiscard]] bool pairs(std::size_t fault, std::size_t input) const {
    return (input + inputs - first_input(fault)) % inputs < input_count(fault);
  }

  // How many of the fault's inputs lie below `end`.
  [[nodiscard]] std::size_t inputs_below(std::size_t fault, std::size_t end) const {
    const std::size_t first = first_input(fault);
    const std::size_t wrapped = first + input_count(fault) - end_input(fault);
    return std::min(end, wrapped) + std::clamp(end, first, end_input(fault)) - first;
  }
};

}  // namespace cled::lab

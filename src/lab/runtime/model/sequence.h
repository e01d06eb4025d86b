#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "lab/runtime/model/key_values.h"
#include "lab/runtime/token.h"

namespace cled::lab {

// Tokens on their way through one stack. Cheap to copy.
struct Sequence {
  Tokens tokens;
  std::size_t prompt_size = 0;    // The rest were generated.
  std::size_t computed = 0;       // A pass computes the positions from this one on.
  std::vector<KeyValues> memory;  // By sublayer: of itself, or of the encoder's output.
  const Patch* patch = nullptr;
  std::uint64_t noise = 0;     // Seeds sampling.
  std::size_t input_size = 0;  // Of the encoder's input if there is one, and else of the prompt.
  // The memory of another request, for a patch of ReplacedBlocks. May be null.
  std::shared_ptr<const std::vector<KeyValues>> stranger{};
  std::vector<float> logprobs{};  // By output token, if the search keeps them.

  [[nodiscard]] std::span<const Token> generated() const {
    return std::span(tokens).subspan(prompt_size);
  }

  // Position prompt_size - 1 gives the first output token.
  [[nodiscard]] std::size_t first_patched_position() const {
    return patch == nullptr || patch->onset == 0 ? 0 : prompt_size - 1 + patch->onset;
  }
};

// One position of a batch. Batches hold no padding, so none can leak a NaN.
struct Row {
  Sequence* sequence;
  std::size_t position;
  const Patch* patch;  // Null before its onset.
};
using Rows = std::span<const Row>;

}  // namespace cled::lab

#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <unordered_map>
#include <variant>
#include <vector>

#include "base/random.h"
#include "lab/runtime/kernels/storage.h"
#include "lab/runtime/model/tensor.h"

// What a fault does to a run. The model stays read-only and each row of a batch carries its own
// patch, so one batch holds many faults over one copy of the weights.
namespace cled::lab {

// One row of a tensor with other values, in a copy of its block.
struct ChangedWeights {
  ChangedWeights(const Tensor& target, std::size_t index, std::span<const float> changed)
      : tensor(&target),
        row(index),
        block(target.place(index, 0).block),
        values(target.block(block), target.block_size()) {
    for (std::size_t column = 0; column < changed.size(); ++column)
      values.data()[target.place(row, column).offset] = changed[column];
  }

  const Tensor* tensor;
  std::size_t row;
  std::size_t block;
  Floats values;
  bool output_only = false;  // Of a tied embedding: looking tokens up is spared.
};

// Any number of rows, of any tensors, with other values.
struct ScatteredWeights {
  std::unordered_map<const float*, Floats> blocks;  // By the block that each stands in for.
};

// In the output of a linear layer. A flip strikes one position, at the onset's step, and a stuck
// bit every position from then on.
struct FlippedOutput {
  // Which positions the layer computes in the first step. Later steps have one.
  enum class Span { kInput, kPrompt, kLast };

  const Tensor* weight;
  Span span;
  std::size_t position;  // Modulo their number.
  BitFlip flip;
};

// In the stored keys or values of one position, before the onset's step.
struct FlippedCache {
  std::size_t sublayer;
  bool in_keys;
  std::size_t position;  // Modulo the number stored.
  BitFlip flip;
};

// Blocks of the caches that hold the prompt, in all layers, before the onset's step. They get the
// contents of Sequence::stranger, or zeros.
struct ReplacedBlocks {
  static constexpr std::size_t kPositions = 16;  // vLLM's default.

  std::size_t first;  // Modulo the number stored, as are those after it.
  std::size_t count;
};

struct WrongRotation {
  std::vector<float> frequencies;
};

// A share of the output tokens, the same for every input.
struct SomeTokens {
  double share;
  std::uint64_t seed;

  [[nodiscard]] bool includes(std::size_t output) const {
    return Random(seed, output).unit() < share;
  }
};

// For those tokens the search never sees the likeliest choice.
struct DroppedTop {
  SomeTokens tokens;
};

// The last two happen outside the model, so its passes ignore them.
struct MiscopiedTokens {
  SomeTokens tokens;
  std::size_t copies;
};
struct OtherPrompt {};

struct Patch {
  std::variant<ChangedWeights, ScatteredWeights, FlippedOutput, FlippedCache, ReplacedBlocks,
               WrongRotation, DroppedTop, MiscopiedTokens, OtherPrompt>
      change;
  std::size_t onset = 0;  // The first output token that is computed with it.
};

// Null unless the patch, which may be null, is of that sort.
template <typename Change>
const Change* change_in(const Patch* patch) {
  return patch != nullptr ? std::get_if<Change>(&patch->change) : nullptr;
}

inline const float* block_of(const Tensor& tensor, std::size_t block, const Patch* patch) {
  if (const auto* scattered = change_in<ScatteredWeights>(patch)) {
    const auto found = scattered->blocks.find(tensor.block(block));
    return found != scattered->blocks.end() ? found->second.data() : tensor.block(block);
  }
  const auto* changed = change_in<ChangedWeights>(patch);
  const bool patched = changed != nullptr && changed->tensor == &tensor && changed->block == block;
  return patched ? changed->values.data() : tensor.block(block);
}

inline float value_of(const Tensor& tensor, std::size_t row, std::size_t column,
                      const Patch* patch) {
  const Tensor::Place where = tensor.place(row, column);
  return block_of(tensor, where.block, patch)[where.offset];
}

}  // namespace cled::lab

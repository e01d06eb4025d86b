#pragma once

#include <cstddef>

#include "lab/faults/baseline.h"

namespace cled::lab {

// Of one batch of trials. Each holds a copy of a block of weights.
inline constexpr std::size_t kMostPatches = 128;

// What a patch counts for among those. One with bit errors can hold a copy of every block.
inline std::size_t load_of(const Patch& patch) {
  const auto* scattered = change_in<ScatteredWeights>(&patch);
  return scattered != nullptr ? scattered->blocks.size() + 1 : 1;
}

// Sizes batches so that a run stays under twice the weights plus 2 GiB. No result depends on them.
class MemoryPlan {
 public:
  MemoryPlan(const Model& model, const Search& search);

  // What a batch of baselines may hold, and the trials in flight beside it.
  [[nodiscard]] std::size_t for_baselines() const { return total_ / 5 * 3; }
  [[nodiscard]] std::size_t for_trials() const { return total_ - for_baselines(); }

  [[nodiscard]] std::size_t baseline_bytes(const Prompt& prompt) const;
  // Of the encoder's output, in one cross-attention sublayer and in all.
  [[nodiscard]] std::size_t cross_bytes(const Prompt& prompt) const;
  [[nodiscard]] std::size_t encoded_bytes(const Prompt& prompt) const;
  // Of all beams, at full length.
  [[nodiscard]] std::size_t generating_bytes(const Prompt& prompt) const;

 private:
  [[nodiscard]] std::size_t decoder_positions(const Prompt& prompt) const;

  const Model& model_;
  const Search& search_;
  std::size_t layers_;
  std::size_t total_ = std::size_t{1400} << 20;
};

}  // namespace cled::lab

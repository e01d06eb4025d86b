#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "lab/faults/baseline.h"

namespace cled::lab {

struct Trial {
  const Baseline* baseline;  // Of Purpose::kTrials, if there is a patch.
  const Patch* patch;        // Null for a healthy run.
  // For OtherPrompt, that prompt. For ReplacedBlocks, that of the request whose blocks they are, if
  // there is one.
  Tokens other_prompt{};
  bool negligible = false;  // It is known to change no token.
};

struct Effect {
  Answer answer{};            // Empty unless it changed.
  std::size_t generated = 0;  // Tokens, before any were lost or doubled on the way out.
  bool changed = false;
  float regret = 0;
};

// The memory of a request after its prompt.
std::shared_ptr<const std::vector<KeyValues>> memory_of(const Model& model, const Tokens& prompt);

// Gives the very tokens that generating from the start with each patch would, but computes only
// what the patch can change. Calls advanced(trials settled so far) along the way.
std::vector<Effect> run_trials(const Model& model, const Search& search,
                               std::span<const Trial> trials,
                               const std::function<void(std::size_t)>& advanced);

}  // namespace cled::lab

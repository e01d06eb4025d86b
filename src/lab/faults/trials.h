#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "lab/faults/baseline.h"

namespace cled::lab {

struct Trial {
  const Baseline* baseline;  // Of Purpose::kTrials.
  const Patch* patch;
};

struct Effect {
  Answer answer{};  // Empty unless it changed.
  bool changed = false;
  float regret = 0;
};

// Gives the very tokens that generating from the start with each patch would, but computes only
// what the patch can change. Calls advanced(trials settled so far) along the way.
std::vector<Effect> run_trials(const Model& model, const Search& search,
                               std::span<const Trial> trials,
                               const std::function<void(std::size_t)>& advanced);

}  // namespace cled::lab

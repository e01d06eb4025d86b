#pragma once

#include <string_view>
#include <vector>

#include "lab/faults/fault.h"

namespace cled::lab {

// The matrices whose names match one of the patterns, which have "+" between them. A tied one
// counts once, under the checkpoint's name. Throws Error for a pattern that matches none.
std::vector<Parameter> matrices_matching(const Model& model, std::string_view patterns);

// For a fault with bit errors. Each matrix draws its own by the seed and its name, as cled.torch
// does. Throws Error.
ScatteredWeights scatter_errors(const Model& model, const Fault& fault);

}  // namespace cled::lab

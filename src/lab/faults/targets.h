#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "lab/faults/fault.h"

namespace cled::lab {

// What a bit flip can address at a site. For activations `tensor` is the weight of the linear layer
// that puts them out, and for a cache that of the layer which fills it; either has one row for each
// number of a position.
std::vector<Parameter> targets_at(const Model& model, Site site);

// The one that the fault names. Throws Error.
Parameter target_of(const Model& model, const Fault& fault);

// Servers quantise matrices, and keep norms, biases and positions as floats.
bool can_be_quantised(const Parameter& weights);

[[noreturn]] void refuse_tensor_name(std::span<const Parameter> targets, Site site,
                                     std::string_view name);

}  // namespace cled::lab

#pragma once

#include <cstddef>
#include <optional>

#include "lab/faults/fault.h"

namespace cled::lab {

// A fault, and what it hits in a model. Bit errors and faults of deployment have no one place,
// and only a weight has values.
struct Flip {
  Fault fault;
  Role role = Role::kBias;
  Side side = Side::kBoth;
  std::optional<std::size_t> layer{};
  float before = 0;
  float after = 0;
};

// Both throw Error if the model has no place for the fault.
Flip locate(const Model& model, const Fault& fault);
Patch make_patch(const Deployment& deployment, const Fault& fault);

}  // namespace cled::lab

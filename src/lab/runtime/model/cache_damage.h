#pragma once

#include <cstddef>

#include "lab/runtime/model/sequence.h"

namespace cled::lab {

// Does to an attention sublayer's memory what the patches that begin at these rows do to a cache.
// Call it before the rows' own keys are stored.
void damage_caches(const Stack& stack, std::size_t sublayer, Rows rows);

}  // namespace cled::lab

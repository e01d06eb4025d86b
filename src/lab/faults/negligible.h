#pragma once

#include "lab/faults/baseline.h"

namespace cled::lab {

// Whether a patch changes a matrix so little, beside the narrowest lead of any token of a greedy
// answer, that the trial need not be run. It is the one shortcut that rests on measurement and not
// on proof; half of all uniform flips, those in low bits of the fraction, take it.
bool is_negligible(const Model& model, const Patch& patch, const Baseline& baseline);

}  // namespace cled::lab

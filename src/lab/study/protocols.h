#pragma once

#include <cstdint>

#include "lab/study/corpus.h"

namespace cled::lab::study {

// The paper's forest under the authors' protocol and on unseen faults and inputs: over all texts,
// by the role of the weight, and with some texts left out, to see which of them hold accuracy down.
Json protocols(const Corpus& authors, const Corpus& ours, std::uint64_t seed,
               const Progress& progress);

}  // namespace cled::lab::study

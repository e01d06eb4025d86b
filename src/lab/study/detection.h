#pragma once

#include "lab/study/corpus.h"

namespace cled::lab::study {

// Whether every split has both classes to train on.
bool is_large_enough(const Corpus& corpus);

// The paper's section V, and what our figures owe to the split, the amount of data and the mix of
// faults. The corpus is large enough.
Json detection(const Corpus& corpus, std::uint64_t seed, const Progress& progress);

}  // namespace cled::lab::study

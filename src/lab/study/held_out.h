#pragma once

#include <cstdint>
#include <vector>

#include "cled/detector.h"
#include "lab/study/corpus.h"

namespace cled::lab::study {

// The paper's forest for each unseen split, calibrated on cross-validated scores of the other
// inputs.
std::vector<Detector> held_out_detectors(const Corpus& corpus, std::uint64_t seed);

}  // namespace cled::lab::study

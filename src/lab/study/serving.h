#pragma once

#include <span>

#include "cled/detector.h"
#include "lab/study/corpus.h"

namespace cled::lab::study {

// Fig. 8 from end to end. Every generation is one that `results` recorded: the healthy one or, at
// the design's fault rate, one under a relevant fault. All schemes meet the same requests and
// faults, and cled's detector, one of held_out_detectors(), has seen neither the input nor the
// fault.
Json serving(const Results& results, const Outputs& outputs, const Corpus& corpus,
             std::span<const Detector> detectors, const Design& design, std::uint64_t seed,
             const Progress& progress);

}  // namespace cled::lab::study

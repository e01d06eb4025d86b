#pragma once

#include <span>

#include "cled/detector.h"
#include "lab/study/corpus.h"

namespace cled::lab::study {

// The paper's forest beside a check for NaN, a check of each layer's range, verification and
// running twice: what each catches of the same harmful outputs, and what it costs. `detectors` come
// from held_out_detectors(), and one check takes `check_time` of a generation. Throws Error.
Json rivals(const Subject& subject, const Experiments& experiments, const Outputs& outputs,
            const Corpus& corpus, std::span<const Detector> detectors, double check_time,
            const Progress& progress);

}  // namespace cled::lab::study

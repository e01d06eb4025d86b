#pragma once

#include <filesystem>

#include "lab/study/estimate.h"
#include "lab/study/experiments.h"

namespace cled::lab::study {

inline constexpr const char* kCampaignsFolder = "campaigns";
inline constexpr const char* kDatasetFile = "dataset.jsonl.gz";
inline constexpr const char* kDetectorFile = "detector.cled";
inline constexpr const char* kWindowDetectorFile = "window-detector.cled";

// Runs what is left of the experiments, writes the data set and the detectors into `folder`, and
// gives every number of the report. Throws Error.
Json run_study(const Subject& subject, const Experiments& experiments,
               double seconds_per_generation, const std::filesystem::path& folder,
               const Progress& progress);

}  // namespace cled::lab::study

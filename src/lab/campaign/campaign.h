#pragma once

#include <filesystem>

#include "lab/campaign/manifest.h"
#include "lab/campaign/results.h"

namespace cled::lab {

// Runs a campaign in `folder` to its goal, going on from whatever the folder holds of it.
// schedule.inputs is filled in here. Throws Error; the work so far is then kept.
Results run_campaign(const Subject& subject, const InputSource& source, const FaultSource& faults,
                     Schedule schedule, const std::filesystem::path& folder,
                     const Progress& progress);

}  // namespace cled::lab

#pragma once

#include <filesystem>

#include "base/progress.h"
#include "lab/campaign/schedule.h"
#include "lab/campaign/subject.h"

namespace cled::lab {

// Rewrites the journal of a campaign from before version 3, whole or not at all. It counts exact
// matches and, under sampling, runs the changed outputs again to measure their regret with the
// sampler's noise. Throws Error.
void upgrade_journal(const Subject& subject, const Schedule& schedule,
                     const std::filesystem::path& folder, const Progress& progress);

}  // namespace cled::lab

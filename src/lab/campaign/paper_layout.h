#pragma once

#include <filesystem>

#include "lab/campaign/results.h"

namespace cled::lab {

// Writes a campaign as the paper's authors publish theirs, in four files of one text a line: the
// inputs, the references, the healthy outputs, and every output under each relevant fault, changed
// or not. Their names begin with `stem`. Throws Error.
void write_paper_layout(const Results& results, const std::filesystem::path& stem);

}  // namespace cled::lab

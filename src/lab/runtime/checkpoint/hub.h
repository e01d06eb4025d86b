#pragma once

#include <filesystem>
#include <string>

#include "base/progress.h"

namespace cled::lab {

struct Checkpoint {
  std::filesystem::path folder;
  std::string revision;  // The hub's commit; empty for a folder of the user's.
};

// A folder as it is, or a hub name through the standard Hugging Face cache. What the cache lacks is
// downloaded into it, and a broken download goes on where it stopped. Throws Error.
Checkpoint find_checkpoint(const std::string& name_or_folder, const Progress& progress);

}  // namespace cled::lab

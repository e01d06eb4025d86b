#pragma once

#include <filesystem>
#include <span>
#include <string>

#include "lab/campaign/results.h"

namespace cled::lab {

// Joins all the finished shards of one campaign into the campaign that an unsharded run gives.
// Throws Error.
Results merge_shards(std::span<const std::string> shards, const std::filesystem::path& out);

}  // namespace cled::lab

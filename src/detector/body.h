#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "detector/model.h"

// What a detector file holds inside its envelope, in each version.
namespace cled::detail {

inline constexpr std::uint32_t kLatestFormat = 3;

// Each kind of detector is written in the first version that can hold it.
std::uint32_t format_of(const DetectorModel& model);

std::string write_body(const DetectorModel& model);

// Throws DetectorFileError for a sound file that this build cannot use, and Error for damage.
// Neither message names the file.
DetectorModel read_body(std::string_view bytes, std::uint32_t version);

}  // namespace cled::detail

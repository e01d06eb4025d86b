#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "detector/model.h"

// The detector file; docs/formats.md gives its layout.
namespace cled::detail {

std::string serialize_detector(const DetectorModel& model);

// These throw DetectorFileError. `name` stands for the file in messages.
DetectorModel parse_detector(std::string_view bytes, std::string_view name);
DetectorModel read_detector(const std::filesystem::path& file);

}  // namespace cled::detail

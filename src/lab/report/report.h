#pragma once

#include <filesystem>

#include "lab/study/estimate.h"

// Both throw Error.
namespace cled::lab::report {

inline constexpr const char* kPageFile = "report.html";
inline constexpr const char* kNumbersFile = "report.json";

// Fails now, and not after hours, if someone else's files are in the way.
void prepare(const std::filesystem::path& folder);

// The numbers, the figures and the page.
void write(const study::Json& findings, const std::filesystem::path& folder);

}  // namespace cled::lab::report

#pragma once

#include <filesystem>
#include <memory>

#include "base/progress.h"
#include "lab/runtime/checkpoint/json_file.h"
#include "lab/runtime/model/model.h"

namespace cled::lab {

// kLlama stands for its variants too.
enum class Architecture { kT5, kMarian, kBart, kLlama };

// Throws Error, with its name, for any other.
Architecture require_supported(const JsonFile& config);

// Throws Error unless the folder's config.json and weights agree.
std::unique_ptr<const Model> load_model(const std::filesystem::path& folder,
                                        const Progress& progress);

}  // namespace cled::lab

#pragma once

#include <memory>
#include <string_view>

#include "detector/model.h"

namespace cled::detail {

// Null if no built-in detector has this name. Each is parsed once, on first use.
std::shared_ptr<const DetectorModel> builtin_model(std::string_view name);

}  // namespace cled::detail

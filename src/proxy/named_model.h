#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "calls/head.h"

// The model that a request of any route names, which decides its pool.
namespace cled::serving {

// Whether the body must be read whole to tell.
bool may_name_a_model(const Head& request);

// "" if it names none, and empty if cled cannot tell.
std::optional<std::string> model_named_by(const Head& request, std::string_view body);

}  // namespace cled::serving

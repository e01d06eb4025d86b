#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

// As much of Jinja as chat templates use for a plain message; Debian has no library for it. Only
// the branches that run are parsed, so those for tools may hold anything.
namespace cled::lab::jinja {

// `variables` is an object. Throws Error, with the line, for what is wrong or not supported.
std::string render(std::string_view source, const nlohmann::json& variables);

}  // namespace cled::lab::jinja

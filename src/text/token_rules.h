#pragma once

#include <cstddef>
#include <string_view>

namespace cled::text {

// Where the token that begins at `start` ends; always past `start`, which is not white space.
// A run of ASCII letters before white space is always one token, so callers may skip those.
std::size_t token_end(std::string_view text, std::size_t start);

}  // namespace cled::text

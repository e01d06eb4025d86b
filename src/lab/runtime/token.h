#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace cled::lab {

using Token = std::uint32_t;
using Tokens = std::vector<Token>;

// The most that an input, or an output, may have.
inline constexpr std::size_t kMaxTokens = 16384;

}  // namespace cled::lab

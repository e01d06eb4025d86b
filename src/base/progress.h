#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

namespace cled {

// How long work tells its caller where it stands. Never called from two threads at once.
// `total` is 0 when it is not known.
using Progress =
    std::function<void(std::string_view stage, std::uint64_t done, std::uint64_t total)>;

inline void ignore_progress(std::string_view /*stage*/, std::uint64_t /*done*/,
                            std::uint64_t /*total*/) {}

}  // namespace cled

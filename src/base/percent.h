#pragma once

#include <fmt/core.h>

#include <string>

namespace cled {

// 0.005 as "0.5%", the way that --budget takes it.
inline std::string percent(double share) { return fmt::format("{:.4g}%", share * 100); }

}  // namespace cled

#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>

namespace cled {

// 0.005 as "0.5%", the way that --budget takes it.
inline std::string percent(double share) { return fmt::format("{:.4g}%", share * 100); }

// These throw Error, with the `place` where the text was given.
double parse_number(std::string_view text, std::string_view place, std::string_view example);
double parse_share(std::string_view text, std::string_view place);  // "0.5%" or "0.005".

}  // namespace cled

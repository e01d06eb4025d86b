// White space around text, as JSON defines it.
#pragma once

#include <algorithm>
#include <string_view>

namespace cled {

inline constexpr std::string_view kWhiteSpace = " \t\r\n";

inline std::string_view from_first_word(std::string_view text) {
  return text.substr(std::min(text.size(), text.find_first_not_of(kWhiteSpace)));
}

inline std::string_view without_outer_space(std::string_view text) {
  text = from_first_word(text);
  return text.substr(0, text.find_last_not_of(kWhiteSpace) + 1);
}

}  // namespace cled

#include "base/percent.h"

#include <charconv>

#include "cled/error.h"

namespace cled {

double parse_number(std::string_view text, std::string_view place, std::string_view example) {
  double value = 0;
  const auto result = std::from_chars(text.data(), text.data() + text.size(), value);
  if (result.ec != std::errc() || result.ptr != text.data() + text.size())
    throw Error(fmt::format("{}: \"{}\" is not a number; write one like {}", place, text, example));
  return value;
}

double parse_share(std::string_view text, std::string_view place) {
  constexpr double kLargestBareShare = 0.2;
  const bool has_sign = text.ends_with('%');
  const double number = parse_number(text.substr(0, text.size() - has_sign), place, "0.5%");
  // A forgotten sign would re-run a hundred times too many answers.
  if (!has_sign && number > kLargestBareShare) {
    throw Error(
        fmt::format("{0}: {1} could be a share or a percentage; write it like {1}%", place, text));
  }
  const double share = has_sign ? number / 100 : number;
  if (!(share >= 0 && share <= 1))
    throw Error(fmt::format("{}: {} must be from 0% to at most 100%", place, text));
  return share;
}

}  // namespace cled

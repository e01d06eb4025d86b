#pragma once

#include <charconv>
#include <string_view>

#include "base/names.h"

// Reading a fault's name from its end. Each moves a last part into `value`, or changes nothing and
// returns false.
namespace cled::lab {

template <typename Number>
bool take_number(std::string_view& text, Number& value, char separator = ':') {
  const std::size_t at = text.rfind(separator);
  if (at == std::string_view::npos) return false;
  const char* end = text.data() + text.size();
  Number number{};
  const auto result = std::from_chars(text.data() + at + 1, end, number);
  if (result.ec != std::errc() || result.ptr != end) return false;
  text = text.substr(0, at);
  value = number;
  return true;
}

template <typename Enum, typename Names>
bool take_name(std::string_view& text, const Names& names, Enum& value) {
  const std::size_t at = text.rfind(':');
  if (at == std::string_view::npos) return false;
  const auto named = value_in<Enum>(names, text.substr(at + 1));
  if (!named) return false;
  text = text.substr(0, at);
  value = *named;
  return true;
}

}  // namespace cled::lab

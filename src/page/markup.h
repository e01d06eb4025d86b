#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace cled::page {

// HTML. Only html() makes it, and that escapes every string, so users' text stays text.
class Markup {
 public:
  Markup() = default;
  Markup& operator+=(const Markup& more) {
    source_ += more.source_;
    return *this;
  }
  [[nodiscard]] const std::string& source() const { return source_; }

  // `format` is the page's own.
  static Markup fill(std::string_view format, fmt::format_args arguments);
  // Also makes control characters and direction overrides visible.
  static std::string escaped(std::string_view text);

 private:
  std::string source_;
};

template <typename Value>
auto as_argument(const Value& value) {
  if constexpr (std::is_same_v<Value, Markup>) {
    return std::string_view(value.source());
  } else if constexpr (std::is_arithmetic_v<Value>) {
    return value;
  } else {
    return Markup::escaped(value);
  }
}

template <typename... Values>
Markup html(fmt::format_string<decltype(as_argument(std::declval<Values>()))...> format,
            const Values&... values) {
  const fmt::string_view own = format;
  return Markup::fill({own.data(), own.size()}, fmt::make_format_args(as_argument(values)...));
}

}  // namespace cled::page

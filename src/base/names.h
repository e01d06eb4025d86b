#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>

// For enumerations that count from 0 and have a table of names.
namespace cled {

template <typename Enum, std::size_t kSize>
constexpr std::string_view name_in(const std::array<std::string_view, kSize>& names, Enum value) {
  return names[static_cast<std::size_t>(value)];
}

template <typename Enum, std::size_t kSize>
constexpr std::optional<Enum> value_in(const std::array<std::string_view, kSize>& names,
                                       std::string_view name) {
  const auto found = std::ranges::find(names, name);
  return found != names.end() ? std::optional(static_cast<Enum>(found - names.begin()))
                              : std::nullopt;
}

}  // namespace cled

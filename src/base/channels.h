#pragma once

#include <array>
#include <string_view>

#include "base/names.h"
#include "cled/channel.h"

namespace cled {

inline constexpr std::array<std::string_view, 3> kChannelNames = {"content", "reasoning",
                                                                  "arguments"};

// One value for each channel.
template <typename T>
struct ByChannel : std::array<T, kChannelNames.size()> {
  T& operator[](Channel channel) { return this->at(static_cast<std::size_t>(channel)); }
  const T& operator[](Channel channel) const { return this->at(static_cast<std::size_t>(channel)); }
};

inline constexpr std::array kChannels = {Channel::kContent, Channel::kReasoning,
                                         Channel::kArguments};

}  // namespace cled

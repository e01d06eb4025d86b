#include "features/signals.h"

#include <algorithm>

namespace cled::features {

const std::array<std::string, kSignalCount>& signal_names() {
  static const auto kNames = [] {
#define CLED_NAME(name) #name,
    constexpr std::array kRates = {CLED_RATES_PER_BYTE(CLED_NAME) CLED_RATES_PER_PIECE(
        CLED_NAME) CLED_RATES_PER_WORD(CLED_NAME) CLED_RATES_PER_CONTENT_WORD(CLED_NAME)};
    constexpr std::array kLevels = {CLED_LEVELS(CLED_NAME)};
#undef CLED_NAME
    std::array<std::string, kSignalCount> names;
    auto* name = names.begin();
    for (const Scale& scale : kScales) {
      for (const char* rate : kRates) (*name++ = rate).append(".").append(scale.name);
    }
    std::ranges::copy(kLevels, name);
    return names;
  }();
  return kNames;
}

std::optional<std::size_t> signal_index(std::string_view name) {
  const auto& names = signal_names();
  const auto* found = std::ranges::find(names, name);
  if (found == names.end()) return std::nullopt;
  return found - names.begin();
}

}  // namespace cled::features

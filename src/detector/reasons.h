#pragma once

#include <string_view>
#include <vector>

#include "cled/detector.h"

namespace cled::detail {

// Describes a text that has been flagged; it has no say in the verdict. Never empty.
std::vector<Reason> find_reasons(std::string_view text);

}  // namespace cled::detail

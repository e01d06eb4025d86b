#pragma once

#include <vector>

#include "cled/detector.h"
#include "features/scanner.h"

namespace cled::detail {

// Says what is wrong in a flagged window, or widens a reason that already does. Leaves at least
// one reason, and a bounded number.
void add_reason(const features::Window& window, bool last, std::vector<Reason>& reasons);

}  // namespace cled::detail

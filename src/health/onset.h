#pragma once

#include <cstddef>
#include <vector>

namespace cled::health {

// Where a series of events rose from the share `before` to a higher one that lasts to its end: the
// median of the posterior, which is far off less often than the likeliest place is.
std::size_t onset_in(const std::vector<bool>& events, double before);

}  // namespace cled::health

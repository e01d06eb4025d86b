#pragma once

#include <span>
#include <vector>

#include "report/summary.h"

namespace cled::report {

// The worst first. Damage may show as nothing but errors, and those leave no text to judge.
std::vector<Outage> find_outages(std::span<const Group> replicas);

}  // namespace cled::report

#pragma once

#include <optional>
#include <string>

#include "records/json_document.h"

namespace cled::logs {

// Seconds since 1970. It reads ISO 8601, also with no separators, in UTC unless a zone is given,
// and counts of seconds down to nanoseconds. Empty for anything else, such as 01/02/2026 or a
// duration.
std::optional<double> seconds_of(records::Json time);

// A plain number, also as a table's cell spells it.
std::optional<double> step_of(records::Json step);

// "2026-01-31T09:30:00Z", with milliseconds if it has any.
std::string iso_time(double seconds);

}  // namespace cled::logs

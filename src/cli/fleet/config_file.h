#pragma once

#include <string>
#include <vector>

#include "proxy/settings.h"

namespace cled::cli {

// The file of `cled serve --config`, which docs/fleet.md describes. What it leaves out comes from
// `defaults` and `backend`. Throws Error.
std::vector<serving::PoolSettings> read_config(const std::string& file,
                                               const serving::PoolSettings& defaults,
                                               const serving::Backend& backend);

// All throw Error, with the `place` where the text was given.
double parse_probe_seconds(std::string_view text, std::string_view place);
// A share, or "all".
void set_verification(serving::PoolSettings& pool, std::string_view text, std::string_view place);
double parse_tolerance(std::string_view text, std::string_view place);

}  // namespace cled::cli

#pragma once

#include <map>
#include <string>

#include "lab/study/estimate.h"

namespace cled::lab::report {

// SVG by name.
using Figures = std::map<std::string, std::string>;

// Those that the findings have numbers for. Throws Error.
Figures draw_figures(const study::Json& findings);

}  // namespace cled::lab::report

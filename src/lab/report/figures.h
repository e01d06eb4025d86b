#pragma once

#include <map>
#include <string>

#include "lab/study/estimate.h"
#include "page/markup.h"

namespace cled::lab::report {

// Drawings by name.
using Figures = std::map<std::string, page::Markup>;

// Those that the findings have numbers for.
Figures draw_figures(const study::Json& findings);

}  // namespace cled::lab::report

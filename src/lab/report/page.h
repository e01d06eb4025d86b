#pragma once

#include <string>

#include "lab/report/figures.h"

namespace cled::lab::report {

// It needs no other file and runs no script.
std::string render_page(const study::Json& findings, const Figures& figures);

}  // namespace cled::lab::report

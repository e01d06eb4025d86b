#pragma once

#include "cli/common/program.h"

namespace cled::cli {

Action define_serve(CLI::App& command);
Action define_probe(CLI::App& command);

}  // namespace cled::cli

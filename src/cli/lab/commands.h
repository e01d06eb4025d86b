#pragma once

#include "cli/common/program.h"

namespace cled::cli {

Action define_generate(CLI::App& command);
Action define_inject(CLI::App& command);
Action define_study(CLI::App& command);
Action define_merge(CLI::App& command);
Action define_dataset(CLI::App& command);
Action define_score(CLI::App& command);
Action define_tensors(CLI::App& command);
Action define_tokenize(CLI::App& command);

}  // namespace cled::cli

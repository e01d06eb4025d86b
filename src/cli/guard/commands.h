#pragma once

#include "cli/common/program.h"

namespace cled::cli {

Action define_check(CLI::App& command);
Action define_verify(CLI::App& command);
Action define_report(CLI::App& command);
Action define_features(CLI::App& command);
Action define_train(CLI::App& command);
Action define_eval(CLI::App& command);
Action define_calibrate(CLI::App& command);

}  // namespace cled::cli

#pragma once

#include <optional>
#include <string>

#include "cled/detector.h"
#include "logs/stream.h"
#include "report/judged.h"
#include "report/summary.h"

namespace cled::report {

struct Options {
  std::string detector_name;
  std::optional<Budget> budget{};
  bool with_text = true;
  Verify verify{};  // If answers are to be scored again.
};

// Judges every answer of the logs, in constant memory. Throws Error.
Summary survey(const logs::Source& source, const Detector& detector, const Options& options,
               const logs::OnError& on_error, const Progress& progress);

}  // namespace cled::report

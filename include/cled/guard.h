#pragma once

#include <functional>
#include <optional>
#include <string>

#include "cled/detector.h"

namespace cled {

enum class Outcome {
  kClean,         // The first answer passed.
  kCorrected,     // The first was flagged and the second passed.
  kFlaggedTwice,  // Both were flagged, which the rule takes for a false alarm.
};

struct Attempt {
  std::string text;
  Report report;
};

// Later releases may append members.
struct Guarded {
  Outcome outcome = Outcome::kClean;
  Attempt answer;                    // The one to deliver: always the last.
  std::optional<Attempt> discarded;  // The first, if there was a second.

  [[nodiscard]] int attempts() const noexcept { return discarded ? 2 : 1; }
};

// The paper's correction: generates, checks, and generates once more if the answer was flagged.
// A transient fault seldom strikes twice, so the second answer stands whatever its verdict.
// Invalid options throw Error before anything is generated; exceptions of `generate` pass through.
[[nodiscard]] CLED_API Guarded guard(const Detector& detector,
                                     const std::function<std::string()>& generate,
                                     const CheckOptions& options = {});

}  // namespace cled

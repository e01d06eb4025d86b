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
  kFlagged,       // The first was flagged, and the second call threw.
};

struct Attempt {
  std::string text;
  Report report;
};

// Later releases may append members.
struct Guarded {
  Outcome outcome = Outcome::kClean;
  Attempt answer;                    // The one to deliver.
  std::optional<Attempt> discarded;  // The other, if there were two.

  [[nodiscard]] int attempts() const noexcept { return outcome == Outcome::kClean ? 1 : 2; }
};

// The paper's correction: generates, checks, and generates once more if the answer was flagged.
// A transient fault seldom strikes twice, so the second answer stands unless it is worse: blank,
// or flagged at the strict level, where the first was not. If the second call throws, the first
// answer stands. Invalid options throw Error before anything is generated, and exceptions of the
// first call pass through.
[[nodiscard]] CLED_API Guarded guard(const Detector& detector,
                                     const std::function<std::string()>& generate,
                                     const CheckOptions& options = {});

}  // namespace cled

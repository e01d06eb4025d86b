#include "cled/guard.h"

#include <utility>

namespace cled {

Guarded guard(const Detector& detector, const std::function<std::string()>& generate,
              const CheckOptions& options) {
  static_cast<void>(detector.threshold(options.sensitivity));  // Fail before the costly part.
  const auto attempt = [&] {
    std::string text = generate();
    Report report = detector.check(text, options);
    return Attempt{std::move(text), std::move(report)};
  };

  Attempt first = attempt();
  if (!first.report.corrupted()) return {Outcome::kClean, std::move(first), std::nullopt};
  Attempt second = attempt();
  const Outcome outcome = second.report.corrupted() ? Outcome::kFlaggedTwice : Outcome::kCorrected;
  return {outcome, std::move(second), std::move(first)};
}

}  // namespace cled

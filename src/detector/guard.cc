#include "cled/guard.h"

#include <exception>
#include <tuple>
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
  Attempt second;
  try {
    second = attempt();
  } catch (const std::exception&) {
    return {Outcome::kFlagged, std::move(first), std::nullopt};
  }
  const Outcome outcome = second.report.corrupted() ? Outcome::kFlaggedTwice : Outcome::kCorrected;
  const auto gravity = [](const Attempt& one) {
    const bool blank = one.text.find_first_not_of(" \t\r\n") == std::string::npos;
    return std::tuple(blank, one.report.strict, one.report.corrupted());
  };
  if (gravity(second) > gravity(first)) std::swap(first, second);
  return {outcome, std::move(second), std::move(first)};
}

}  // namespace cled

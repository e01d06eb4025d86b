#pragma once

#include <array>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "probes/prober.h"

// The checks that compare a replica with itself, and so need no peer. docs/probes.md has each.
namespace cled::serving {

struct CheckResult {
  enum class Verdict { kPassed, kFailed, kSkipped, kError };
  static constexpr std::array<std::string_view, 4> kVerdictNames = {"passed", "failed", "skipped",
                                                                    "error"};

  CheckResult(Verdict found, std::string said) : verdict(found), words(std::move(said)) {}

  Verdict verdict;
  std::string words;
};

struct CheckLimits {
  double tolerance = 0.5;
  std::size_t context_tokens = 131'072;  // Unless the server's own limit is lower.
};

struct Check {
  std::string_view name;
  // About how many tokens a healthy replica spends on it, prompts included.
  std::size_t (*cost)(const Target& target, const CheckLimits& limits);
  Job<CheckResult> (*steps)(Prober& prober, CheckLimits limits);

  // The prober must outlive the job, which throws nothing.
  [[nodiscard]] Job<CheckResult> run(Prober& prober, CheckLimits limits) const;
};

struct ChosenChecks {
  bool compares = true;  // "short".
  std::vector<const Check*> others;
};

// From "NAME,..." or "all". Throws Error.
ChosenChecks checks_named(std::string_view names);

}  // namespace cled::serving

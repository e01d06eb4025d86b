#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "audit/subject.h"
#include "backends/target.h"

namespace cled::serving {

// What came of scoring one answer again.
struct Audit {
  enum class Verdict { kClean, kCorrupted, kUnchecked };
  static constexpr std::array<std::string_view, 3> kVerdictNames = {"clean", "corrupted",
                                                                    "unchecked"};

  Verdict verdict = Verdict::kUnchecked;
  std::string why{};  // The evidence, or why it is unchecked.
  // The bytes [first, second) of the tokens that speak against it.
  std::vector<std::pair<std::size_t, std::size_t>> spans{};
  std::string_view basis{};  // "logprobs", "ids" or "text".
  std::size_t tokens = 0;
  std::size_t scored = 0;
  std::optional<double> largest_move{};
  bool scorer_broke = false;

  [[nodiscard]] bool accuses() const { return verdict == Verdict::kCorrupted; }
};

// The kind of flag for an answer that fails.
inline constexpr std::string_view kUnlikelyTokens = "unlikely_tokens";

// The references must outlive the job. A 429 is tried again `retries` times.
Job<Audit> audit(Target& scorer, const Subject& subject, double noise_limit, int retries = 0);

}  // namespace cled::serving

#pragma once

#include <array>
#include <string_view>

#include "proxy/server/attempt.h"

namespace cled::proxy {

enum class Result {
  kClean,
  kCorrected,
  kResumed,  // Corrected, after the client had a part of the first answer.
  kFlaggedTwice,
  kFlagged,  // And delivered with no second answer.
  kRejected,
  kCut,
  kUnchecked,
  kUpstreamError,
  kAbandoned,
  kPending,  // Only in a head that goes out before the text.
};
inline constexpr std::array<std::string_view, 11> kResultNames = {
    "clean", "corrected", "resumed",        "flagged_twice", "flagged", "rejected",
    "cut",   "unchecked", "upstream_error", "abandoned",     "pending"};

// What became of a request.
struct Account {
  const Job& job;
  const Attempt& first;
  const Attempt* second;
  Result result;
  std::string_view no_rerun_because;
};

// Logs an error status that the client does not get to see.
void report_refusal(State& state, const Attempt& attempt);

// Tells the metrics, the log, the upstreams' health and the record files.
void settle(State& state, const Account& account);

}  // namespace cled::proxy

#pragma once

#include <array>
#include <string_view>

#include "proxy/server/attempt.h"

namespace cled::proxy {

enum class Result {
  kClean,
  kCorrected,
  kFlaggedTwice,
  kFlagged,  // And delivered with no second answer.
  kRejected,
  kCut,
  kUnchecked,
  kUpstreamError,
  kAbandoned,
};
inline constexpr std::array<std::string_view, 9> kResultNames = {
    "clean", "corrected", "flagged_twice",  "flagged",  "rejected",
    "cut",   "unchecked", "upstream_error", "abandoned"};

// What became of a request.
struct Account {
  const Job& job;
  const Attempt& first;
  const Attempt* second;
  Result result;
  std::string_view no_rerun_because;
};

// Tells the metrics, the log, the upstreams' health and the record files.
void settle(State& state, const Account& account);

// The kind of the first reason for a flagged attempt.
std::string_view flag_kind(const Attempt& attempt);

}  // namespace cled::proxy

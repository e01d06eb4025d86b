#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "guard/attempt.h"

// What a guard is told, and what it asks for.
namespace cled::serving {

enum class Outcome {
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
inline constexpr std::array<std::string_view, 11> kOutcomeNames = {
    "clean", "corrected", "resumed",        "flagged_twice", "flagged", "rejected",
    "cut",   "unchecked", "upstream_error", "abandoned",     "pending"};

struct Tick {};  // At first, and at Guard::deadline().
struct ClientLeft {};
using GuardEvent = std::variant<Tick, CallEvent, ClientLeft>;

// With no length, the body is chunked.
struct Respond {
  Head head;
  std::optional<std::uint64_t> length;
};

struct Send {
  std::string bytes;
};

// Unless the response is whole, only a dropped connection can tell the client.
struct Finish {
  bool is_whole = true;
};

// A call that came to nothing, for the log and the metrics.
struct Incident {
  ReplicaPtr upstream;
  std::optional<CallFailure> failure{};
  unsigned status = 0;  // That the client does not get to see. With neither, it stalled.
};

// What became of the request. The attempts live as long as the guard.
struct Account {
  const Attempt* first;
  const Attempt* second;  // Or null.
  Outcome outcome;
  std::string_view no_rerun_because;
  std::optional<Duration> held;  // The first text.

  [[nodiscard]] bool repaired() const {
    return outcome == Outcome::kCorrected || outcome == Outcome::kResumed;
  }
  // Whether a re-run elsewhere gave the very answer that was taken for a fixed output.
  [[nodiscard]] bool is_stock_after_all() const;
};

using Action = std::variant<StartCall, CancelCall, Respond, Send, Finish, Incident, Account>;

}  // namespace cled::serving

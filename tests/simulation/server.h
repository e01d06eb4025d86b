#pragma once

#include <deque>
#include <functional>
#include <memory>

#include "backends/upstream.h"
#include "base/random.h"
#include "simulation/replies.h"

namespace cled::simulation {

enum class Fault {
  kNone,
  // In what it writes.
  kLoops,
  kBlank,
  kFluent,
  kBadCall,
  // It does not take the request.
  kUnreachable,
  kNotFound,
  kBusy,
  kGateway,
  // It takes the request, and breaks.
  kError,
  kErrorEvent,
  kBreaksOff,
  kHangs,
};
inline constexpr std::string_view kFaultNames[] = {
    "none", "loops", "blank", "fluent",      "bad call",   "unreachable", "404",
    "429",  "503",   "500",   "error event", "breaks off", "hangs"};

// What a server that only pretends to continue does instead.
enum class Pretence { kNone, kNewTurn, kBeginsAgain, kSilence, kReasons };

// What a server makes of one call. The simulation knows it, and the guard does not.
struct Run {
  [[nodiscard]] bool completes() const { return status == 200 && fault < Fault::kUnreachable; }
  [[nodiscard]] bool breaks() const { return fault >= Fault::kError; }

  unsigned status = 200;
  Fault fault = Fault::kNone;
  std::string content_type = "application/json";
  Pieces chunks;
  bool generates = false;  // Or else it scores, or needs no model.
  bool scores = false;
  bool refuses_extras = false;
  bool is_continuation = false;  // It was asked for the rest of an answer.
  bool pretends = false;
  bool accepted_key = false;
  Turn turn;
  std::string content;                 // With the prefix that it went on from.
  std::optional<std::size_t> request;  // The client's request whose prompt it carries.
};

struct Server {
  Run answer(const Request& request, Time now, Random& chance) const;

  Upstream upstream;
  bool is_fallback = false;
  bool checks_keys = false;
  std::function<Fault(Time, Random&)> fault = [](Time, Random&) { return Fault::kNone; };
  std::function<int(Time)> weights = [](Time) { return 0; };
  Pretence pretence = Pretence::kNone;
  bool shows_prompt = true;
  bool refuses_extras = false;
  bool has_one_slot = false;
  bool misscores = false;
  Duration pace = std::chrono::milliseconds(20);  // Of its events.
};

// The word that a fluently damaged model writes, and no healthy one would.
inline constexpr std::string_view kUnlikelyWord = " purple";
inline constexpr std::string_view kOperatorsKey = "operators-key";

// A client's prompt holds its number.
std::string prompt_of(std::size_t request);

}  // namespace cled::simulation

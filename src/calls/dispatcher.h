#pragma once

#include <map>
#include <variant>
#include <vector>

#include "base/random.h"
#include "calls/call.h"
#include "calls/job.h"

namespace cled::serving {

using CallAction = std::variant<StartCall, CancelCall>;

// All that logic knows of the world: calls, the time and chance. Its owner carries out the
// actions, and tells it of events and of the time. It must outlive its jobs. For one thread.
class Dispatcher {
 public:
  static constexpr std::size_t kMaxFetchedBytes = std::size_t{64} << 20;

  Dispatcher(Time now, std::uint64_t seed) : chance(seed), now_(now) {}
  Dispatcher(const Dispatcher&) = delete;

  // For logic. The events of a call that start() began are the owner's to hand on.
  CallId start(Request request);
  void cancel(CallId call) { actions_.emplace_back(CancelCall{call}); }
  Job<Reply> fetch(Request request, Duration patience);
  Job<> sleep(Duration duration);
  [[nodiscard]] Time now() const { return now_; }
  Random chance;

  // For its owner. Both let jobs go on; take() returns false if no job made the call.
  void advance(Time now);
  bool take(CallEvent& event);
  // When to call advance() at the latest.
  [[nodiscard]] Time deadline() const;
  std::vector<CallAction> take_actions() { return std::exchange(actions_, {}); }

 private:
  struct Wait;

  Time now_;
  CallId last_ = 0;
  std::map<CallId, Wait*> waits_;
  std::vector<CallAction> actions_;
};

}  // namespace cled::serving

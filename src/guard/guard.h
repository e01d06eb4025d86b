#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "guard/outlet.h"
#include "guard/repair.h"

namespace cled::serving {

// One request's decisions, with no socket and no clock. docs/proxy.md has the promise that it
// keeps.
//
// The client is to get the `current` attempt. An error moves the request on to the next upstream. A
// flag, or a stream that breaks off, starts a search: `rivals` run beside the current attempt, and
// one takes its place only if it is better.
class Guard {
 public:
  // The references must outlive it. It begins with its first event.
  Guard(const ClientRequest& request, const GuardSettings& settings, Memory& memory, Time now,
        std::uint64_t seed);

  // After a Finish, it is over.
  [[nodiscard]] std::vector<Action> handle(GuardEvent event, Time now);
  // When it needs a Tick, unless another event comes first.
  [[nodiscard]] Time deadline() const {
    return std::min(deadline_, context_.dispatcher.deadline());
  }

 private:
  enum class Merit { kPending, kBetter, kFlaggedToo, kUseless };

  // Who is asked, and when. All retries are decided here.
  bool decide();
  Attempt* ask(const ReplicaPtr& upstream, Plan plan);
  bool ask_in_another_way(Attempt*& attempt);
  [[nodiscard]] bool may_ask(const Replica& upstream);
  bool fail_over();
  bool begin_search();
  bool search();
  void end_search(Attempt* winner);
  [[nodiscard]] Merit merit_of(Attempt& rival);
  [[nodiscard]] Time silent_since(const Attempt& rival) const;
  void drop(Attempt& rival);
  bool has_passed(Time time);

  // What the client gets.
  void deliver();
  [[nodiscard]] Marks marks() const;
  [[nodiscard]] bool is_rejected() const;
  [[nodiscard]] bool must_cut() const;
  void keep_alive();
  void close_account(Outcome outcome);
  void finish(bool is_whole);

  Context context_;
  const ClientRequest& request_ = context_.request;
  std::vector<Action> actions_;
  Outlet outlet_{context_, actions_};
  std::deque<Attempt> attempts_;
  Attempt* current_ = nullptr;
  Attempt* first_ = nullptr;          // The first that a server took.
  Attempt* second_ = nullptr;         // The one that counts as its re-run.
  Attempt* best_error_ = nullptr;     // For the client, if no upstream serves the request.
  std::deque<ReplicaPtr> upstreams_;  // Yet to be asked.
  std::optional<Repair> repair_;      // While it searches.
  std::vector<Attempt*> rivals_;
  Time search_began_;
  Duration usual_wait_{};
  Time deadline_ = Time::max();
  std::string_view no_rerun_because_ = "released";
  int refusals_ = 0;
  bool has_rerun_ = false;    // For a flag, which a request gets once.
  bool is_final_ = false;     // No error of the current attempt leads to another.
  bool is_admitted_ = false;  // A member has served it, and so accepted its key.
  bool is_accounted_ = false;
  bool is_finished_ = false;
};

}  // namespace cled::serving

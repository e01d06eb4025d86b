#pragma once

#include <memory>
#include <vector>

#include "guard/actions.h"

namespace cled::serving {

// What cled says of the reply so far.
struct Marks {
  Outcome outcome;
  bool ran_again;
};

// The client's side of a guard: one response, whichever replies it is made of.
class Outlet {
 public:
  // The references must outlive it.
  Outlet(Context& context, std::vector<Action>& actions)
      : context_(context),
        actions_(actions),
        writer_(context.request.format.make_writer(context.request.question)),
        last_sent_(context.now()) {}

  // Both do nothing once it has begun. After that, an error can only be an event.
  void begin(const Attempt& attempt, Marks marks);
  bool respond_with(const Problem& problem, const Attempt& attempt, Marks marks);

  void pass(Attempt& attempt, std::size_t frames);
  // All that is left, then the problem if there is one, with cled's last verdict on the last event.
  void conclude(Attempt& attempt, std::size_t frames, const std::optional<Problem>& problem,
                Marks marks);
  void keep_alive() { send(writer_->keep_alive()); }
  void send(std::string bytes);

  [[nodiscard]] bool begun() const { return begun_; }
  // When the client will have heard nothing for too long.
  [[nodiscard]] Time keep_alive_due() const;
  // For how long the first text waited.
  [[nodiscard]] std::optional<Duration> held() const { return held_; }

 private:
  std::string take(Attempt& attempt, std::size_t frames);
  void start(Head head, std::optional<std::uint64_t> length, const Attempt& attempt, Marks marks);

  Context& context_;
  std::vector<Action>& actions_;
  std::unique_ptr<Writer> writer_;
  Time last_sent_;
  std::optional<Duration> held_;
  bool begun_ = false;
  bool noted_keeper_ = false;
};

}  // namespace cled::serving

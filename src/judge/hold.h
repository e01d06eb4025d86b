#pragma once

#include <chrono>
#include <cstddef>
#include <optional>

#include "judge/reading.h"

namespace cled::judge {

struct HoldLimits {
  // Ceilings on the opening, from its first text.
  std::size_t bytes = 256;
  std::chrono::milliseconds time{2000};
  bool holds_calls = true;  // And the content in JSON mode, until the answer is whole.
};

// Decides how much of a stream may go to the client: text as soon as it is plainly healthy.
class Hold {
 public:
  using Time = std::chrono::steady_clock::time_point;

  struct Stakes {
    bool can_act = true;  // An alarm after the opening could still change what the client gets.
    bool suspects_opening = false;
  };

  Hold(const HoldLimits& limits, Time now) : limits_(limits), begun_(now) {}

  // How many of the held frames, and never the ending. Ask again when more have come, and at
  // deadline().
  std::size_t releasable(Reading& reading, Stakes stakes, Time now);

  [[nodiscard]] Time deadline() const { return deadline_; }
  // Whether any words have been let go.
  [[nodiscard]] bool opened() const { return opened_; }
  [[nodiscard]] std::optional<Time> first_text() const { return first_text_; }

 private:
  [[nodiscard]] std::size_t before_whole_parts(const Reading& reading, Stakes stakes) const;
  [[nodiscard]] std::size_t healthy_among(const Reading& reading, std::size_t frames) const;
  [[nodiscard]] bool is_healthy(const Held& frame, const Answer& answer, bool is_first) const;

  HoldLimits limits_;
  Time begun_;
  std::optional<Time> first_text_;
  Time last_text_;
  std::size_t bytes_seen_ = 0;
  Time deadline_ = Time::max();
  bool opened_ = false;
  bool paused_ = false;  // So what is plainly healthy need not lag.
};

}  // namespace cled::judge

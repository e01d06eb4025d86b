#pragma once

#include "http/socket.h"

namespace cled::serving {

// Whoever waits for calls: a client's connection, or cled itself.
class Caller {
 public:
  explicit Caller(const asio::any_io_executor& executor) : wakeup_(executor) {}

  // Its sockets cancel this whenever something has changed.
  [[nodiscard]] asio::steady_timer& wakeup() { return wakeup_; }
  [[nodiscard]] bool draining() const { return drain_deadline_ != Time::max(); }
  [[nodiscard]] bool overdue() const { return draining() && Clock::now() >= drain_deadline_; }

 protected:
  asio::steady_timer wakeup_;
  Time drain_deadline_ = Time::max();
};

}  // namespace cled::serving

#pragma once

#include "proxy/http/socket.h"

namespace cled::proxy {

// Whoever waits for calls: a client's connection, or cled itself.
class Caller {
 public:
  explicit Caller(const asio::any_io_executor& executor) : bell_(executor) {}

  // Its sockets cancel this whenever something has changed.
  [[nodiscard]] asio::steady_timer& bell() { return bell_; }
  [[nodiscard]] bool draining() const { return drain_deadline_ != Clock::time_point::max(); }
  [[nodiscard]] bool overdue() const { return draining() && Clock::now() >= drain_deadline_; }

 protected:
  asio::steady_timer bell_;
  Clock::time_point drain_deadline_ = Clock::time_point::max();
};

}  // namespace cled::proxy

#pragma once

#include <deque>
#include <map>
#include <memory>

#include "calls/call.h"
#include "http/socket.h"
#include "http/trust.h"

namespace cled::serving {

// One thread's idle connections to upstreams.
class Connections {
 public:
  // `trust` must outlive it.
  explicit Connections(Trust& trust) : trust_(trust) {}
  Connections(const Connections&) = delete;
  ~Connections() { close_all(); }

  // Null if there is none.
  std::shared_ptr<Socket> take_idle(const Origin& origin);
  // It is busy until it is connected.
  std::shared_ptr<Socket> connect(const Origin& origin, const asio::any_io_executor& executor);
  void give_back(const Origin& origin, std::shared_ptr<Socket> socket);
  void close_stale();
  void close_all();

 private:
  Trust& trust_;
  std::map<Origin, std::deque<std::shared_ptr<Socket>>> idle_;  // Oldest first.
};

}  // namespace cled::serving

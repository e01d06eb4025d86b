#pragma once

#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "proxy/http/origin.h"
#include "proxy/http/socket.h"

namespace cled::proxy {

// Trusts the system's certificates, and those of `ca_file` unless it is empty. It reads them when
// they are first needed. Thread-safe.
class Trust {
 public:
  explicit Trust(std::string ca_file) : ca_file_(std::move(ca_file)) {}

  // Throws Error.
  asio::ssl::context& context();

 private:
  std::string ca_file_;
  std::mutex mutex_;
  std::unique_ptr<asio::ssl::context> context_;
};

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

}  // namespace cled::proxy

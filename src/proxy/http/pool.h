#pragma once

#include <deque>
#include <memory>
#include <string>

#include "proxy/http/socket.h"

namespace cled::proxy {

// One thread's idle connections to one server.
class Pool {
 public:
  // `tls` is null for plain HTTP.
  Pool(std::string host, std::string port, asio::ssl::context* tls)
      : host_(std::move(host)), port_(std::move(port)), tls_(tls) {}

  // Null if there is none.
  std::shared_ptr<Socket> take_idle();
  // It is busy until it is connected.
  [[nodiscard]] std::shared_ptr<Socket> connect(const asio::any_io_executor& executor) const;
  void give_back(std::shared_ptr<Socket> socket);
  void close_stale();
  void close_all();

 private:
  std::string host_;
  std::string port_;
  asio::ssl::context* tls_;
  std::deque<std::shared_ptr<Socket>> idle_;  // Oldest first.
};

}  // namespace cled::proxy

#pragma once

// Asio 1.81 forgets this one.
#include <utility>

#include <array>
#include <boost/asio/awaitable.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <memory>
#include <string>

#include "calls/call.h"

// Their headers are slow to compile.
namespace boost::asio::ssl {
class context;
template <typename>
class stream;
}  // namespace boost::asio::ssl

namespace cled::serving {

namespace asio = boost::asio;
using Clock = std::chrono::steady_clock;

template <typename Result = void>
using Task = asio::awaitable<Result>;

// A TCP or TLS connection that works in the background and cancels a timer whenever something has
// changed. So one coroutine can wait for a client, an upstream and a deadline at once, without
// ever cancelling a read, which TLS would not survive. For one thread.
class Socket : public std::enable_shared_from_this<Socket> {
 public:
  explicit Socket(asio::ip::tcp::socket tcp);
  Socket(const Socket&) = delete;
  ~Socket();

  // How many of the process's descriptors are left for sockets. It first raises the soft limit.
  static std::size_t most_open();
  // Whether so many are open that none should be kept idle.
  static bool descriptors_are_scarce();

  // Verifies the certificate if there is a `tls`, which must outlive the socket.
  void connect(const Origin& origin, asio::ssl::context* tls);
  // Fills the inbox, as long as its reader keeps emptying it and calling this.
  void listen();
  // One at a time.
  void write(std::string bytes);
  void stop_writing();
  void close();

  asio::steady_timer* wakeup = nullptr;
  std::string inbox;
  bool busy = false;                // Connecting or writing.
  bool ended = false;               // Nothing more will arrive.
  boost::system::error_code error;  // Of connecting or writing.
  Time last_progress;               // Of the same.

 private:
  void shake_hands(const std::string& host, asio::ssl::context& context);
  void write_more();
  void become_idle(const boost::system::error_code& code);

  asio::ip::tcp::socket tcp_;
  std::unique_ptr<asio::ssl::stream<asio::ip::tcp::socket&>> tls_;
  std::string outbox_;
  std::size_t written_ = 0;
  bool reading_ = false;
  std::array<char, 16 << 10> buffer_;
};

}  // namespace cled::serving

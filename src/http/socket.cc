#include "http/socket.h"

#include <sys/resource.h>
#include <sys/socket.h>

#include <atomic>
#include <boost/asio/connect.hpp>
#include <boost/asio/ssl/host_name_verification.hpp>
#include <boost/asio/ssl/stream.hpp>

#include "http/parser.h"

namespace cled::serving {

using asio::ip::tcp;
using boost::system::error_code;

namespace {

std::atomic<std::size_t> open_sockets = 0;

}  // namespace

Socket::Socket(tcp::socket tcp) : tcp_(std::move(tcp)) {
  ++open_sockets;
  error_code ignored;
  tcp_.set_option(tcp::no_delay(true), ignored);
}

Socket::~Socket() { --open_sockets; }

std::size_t Socket::most_open() {
  static const std::size_t most = [] {
    constexpr rlim_t kSpare = 64;
    rlimit files{};
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
    return std::max(files.rlim_cur, 2 * kSpare) - kSpare;
  }();
  return most;
}

bool Socket::descriptors_are_scarce() { return open_sockets > most_open() - most_open() / 8; }

void Socket::become_idle(const error_code& code) {
  busy = false;
  error = code;
  std::string().swap(outbox_);
  if (wakeup != nullptr) wakeup->cancel();
}

void Socket::connect(const Origin& origin, asio::ssl::context* tls) {
  const std::string& host = origin.host;
  const std::string& port = origin.port;
  busy = true;
  last_progress = Clock::now();
  const auto self = shared_from_this();
  const auto connected = [self, host, tls](const error_code& code, const tcp::endpoint&) {
    error_code ignored;
    self->tcp_.set_option(tcp::no_delay(true), ignored);
    if (code || tls == nullptr) return self->become_idle(code);
    self->shake_hands(host, *tls);
  };
  // A name is resolved on another thread, which an address need not wait for.
  error_code not_an_address;
  if (const auto address =
          asio::ip::make_address(origin.address.empty() ? host : origin.address, not_an_address);
      !not_an_address) {
    const tcp::endpoint place(address, static_cast<std::uint16_t>(std::stoi(port)));
    return tcp_.async_connect(
        place, [connected, place](const error_code& code) { connected(code, place); });
  }
  const auto resolver = std::make_shared<tcp::resolver>(tcp_.get_executor());
  resolver->async_resolve(host, port,
                          [self, resolver, connected](const error_code& code,
                                                      const tcp::resolver::results_type& found) {
                            if (code || self->ended) return self->become_idle(code);
                            asio::async_connect(self->tcp_, found, connected);
                          });
}

void Socket::shake_hands(const std::string& host, asio::ssl::context& context) {
  tls_ = std::make_unique<asio::ssl::stream<tcp::socket&>>(tcp_, context);
  tls_->set_verify_mode(asio::ssl::verify_peer);
  tls_->set_verify_callback(asio::ssl::host_name_verification(host));
  error_code not_an_address;
  asio::ip::make_address(host, not_an_address);
  if (not_an_address) SSL_set_tlsext_host_name(tls_->native_handle(), host.c_str());
  tls_->async_handshake(
      asio::ssl::stream_base::client,
      [self = shared_from_this()](const error_code& code) { self->become_idle(code); });
}

void Socket::listen() {
  if (reading_ || ended || inbox.size() > kMaxHeadBytes) return;
  reading_ = true;
  auto arrived = [self = shared_from_this()](const error_code& code, std::size_t size) {
    self->reading_ = false;
    self->inbox.append(self->buffer_.data(), size);
    self->ended |= code.failed();
    self->listen();
    if (self->wakeup != nullptr) self->wakeup->cancel();
  };
  if (tls_) return tls_->async_read_some(asio::buffer(buffer_), std::move(arrived));
  tcp_.async_read_some(asio::buffer(buffer_), std::move(arrived));
}

void Socket::write(std::string bytes) {
  outbox_ = std::move(bytes);
  written_ = 0;
  busy = !outbox_.empty();
  if (busy) write_more();
}

void Socket::write_more() {
  last_progress = Clock::now();
  auto sent = [self = shared_from_this()](const error_code& code, std::size_t size) {
    self->written_ += size;
    if (code || self->written_ == self->outbox_.size()) return self->become_idle(code);
    self->write_more();
  };
  const auto rest = asio::buffer(outbox_) + written_;
  if (tls_) return tls_->async_write_some(rest, std::move(sent));
  tcp_.async_write_some(rest, std::move(sent));
}

void Socket::stop_writing() {
  error_code ignored;
  tcp_.shutdown(tcp::socket::shutdown_send, ignored);
}

void Socket::close() {
  wakeup = nullptr;
  ended = true;
  error_code ignored;
  tcp_.close(ignored);
}

}  // namespace cled::serving

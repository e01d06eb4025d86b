#include "http/client.h"

#include <algorithm>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>

namespace cled::serving {
namespace {

// For what is on its way when we would close.
constexpr std::chrono::milliseconds kGrace{500};

}  // namespace

Client::Client(asio::ip::tcp::socket tcp) : Caller(tcp.get_executor()) {
  boost::system::error_code ignored;
  address_ = tcp.remote_endpoint(ignored).address().to_string();
  socket_ = std::make_shared<Socket>(std::move(tcp));
  socket_->wakeup = &wakeup_;
}

Client::~Client() { socket_->close(); }

Task<> Client::sleep(Time deadline) {
  socket_->listen();
  wakeup_.expires_at(overdue() ? deadline : std::min(deadline, drain_deadline_));
  boost::system::error_code rung;
  co_await wakeup_.async_wait(asio::redirect_error(asio::use_awaitable, rung));
}

// A client that has ended its side has left, as model servers and nginx take it too.
Task<> Client::wait(Time deadline) {
  if (socket_->ended) throw ClientGone();
  return sleep(deadline);
}

void Client::drain(Time deadline) {
  drain_deadline_ = deadline;
  idle_deadline_ = Clock::now() + kGrace;
  wakeup_.cancel();
}

void Client::hurry() {
  linger_ = kGrace / 5;
  drain(Clock::now());
}

Task<bool> Client::next_request() {
  request_.emplace(Incoming::Kind::kRequest);
  responded_ = false;
  const Time patience = Clock::now() + kClientPatience;
  while (true) {
    request_->parse(socket_->inbox, socket_->ended);
    if (request_->state != Incoming::State::kHead) break;
    const Time deadline = std::min(patience, idle_deadline_);
    if (Clock::now() >= deadline) co_return false;
    co_await sleep(deadline);
  }
  awaits_continue_ = mentions(request_->head.get("Expect"), "100-continue");
  co_return request_->state != Incoming::State::kCutOff;
}

Task<> Client::read_body(std::size_t bytes) {
  if (std::exchange(awaits_continue_, false) && request_->state == Incoming::State::kBody) {
    std::string go_on = "HTTP/1.1 100 Continue\r\n\r\n";
    co_await write(std::move(go_on));
  }
  Time deadline = Clock::now() + kClientPatience;
  while (true) {
    const std::size_t before = request_->body.size();
    request_->parse(socket_->inbox, socket_->ended);
    if (request_->state != Incoming::State::kBody || request_->body.size() >= bytes) break;
    if (request_->body.size() > before) deadline = Clock::now() + kClientPatience;
    if (Clock::now() >= deadline || overdue()) throw ClientGone();
    co_await sleep(deadline);
  }
  if (request_->state == Incoming::State::kCutOff) throw ClientGone();
}

void Client::begin(Head head, std::optional<std::uint64_t> length) {
  const Head& asked = request_->head;
  const bool has_body =
      asked.method != "HEAD" && head.status >= 200 && head.status != 204 && head.status != 304;
  chunked_ = has_body && !length && !asked.is_http_1_0;
  reusable_ = request_->state == Incoming::State::kDone && request_->keeps_alive &&
              !asked.is_http_1_0 && !draining() && head.status != 101;
  if (length) head.set("Content-Length", std::to_string(*length));
  if (has_body && !length) head.erase("Content-Length");
  if (chunked_) head.set("Transfer-Encoding", "chunked");
  if (!reusable_ && head.status != 101) head.set("Connection", "close");
  unsent_head_ = head.serialized();
}

Task<> Client::write(std::string bytes) {
  socket_->write(std::move(bytes));
  while (socket_->busy) {
    const Time deadline =
        overdue() ? drain_deadline_ + kGrace : socket_->last_progress + kClientPatience;
    if (Clock::now() >= deadline) throw ClientGone();
    co_await sleep(deadline);
  }
  if (socket_->error) throw ClientGone();
}

Task<> Client::send(std::string bytes, bool last) {
  std::string out = std::exchange(unsent_head_, {});
  if (chunked_) {
    append_chunk(out, bytes, last);
  } else if (request_->head.method != "HEAD") {
    out += bytes;
  }
  std::string().swap(bytes);
  responded_ = last;
  return write(std::move(out));
}

Task<> Client::respond(Head head, std::string body) {
  begin(std::move(head), body.size());
  return send(std::move(body), true);
}

Task<> Client::linger() {
  if (!responded_ || request_->state == Incoming::State::kDone) co_return;
  socket_->stop_writing();
  const Time deadline = Clock::now() + linger_;
  while (!socket_->ended && Clock::now() < deadline) {
    socket_->inbox.clear();
    co_await sleep(deadline);
  }
}

}  // namespace cled::serving

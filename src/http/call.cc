#include "http/call.h"

#include <algorithm>

namespace cled::serving {
namespace {

using Cause = CallFailed::Cause;

}  // namespace

Call::~Call() {
  if (!socket_) return;
  const bool reusable = keeps_connection_ && sent_all_ && !socket_->busy && done() &&
                        response_->keeps_alive && response_->head.status != 101;
  try {
    if (reusable && !caller_.draining()) {
      connections_.give_back(origin_, std::move(socket_));
    } else {
      socket_->close();
    }
  } catch (const std::exception&) {
    // The socket then closes with its last owner.
  }
}

void Call::connect() {
  if (socket_) socket_->close();
  socket_ = connections_.connect(origin_, caller_.wakeup().get_executor());
  socket_->wakeup = &caller_.wakeup();
  stage_ = Stage::kConnecting;
  since_ = Clock::now();
  may_repeat_ = false;
}

// A large body is copied a little at a time, so that it is in memory only once.
std::string_view Call::next_slice() {
  constexpr std::size_t kSliceBytes = 128 << 10;
  const std::string_view slice = body_.substr(body_sent_, kSliceBytes);
  body_sent_ += slice.size();
  return slice;
}

void Call::send() {
  body_sent_ = 0;
  socket_->write(
      (may_repeat_ ? std::string(start_) : std::exchange(start_, {})).append(next_slice()));
  socket_->listen();
  stage_ = Stage::kSending;
}

void Call::start(Head head, std::string_view body, bool repeatable) {
  // A server may close an idle connection at any moment, and nobody can tell if it took the
  // request.
  keeps_connection_ = repeatable;
  if (!repeatable && head.get("Connection").empty()) head.set("Connection", "close");
  start_ = head.serialized();
  body_ = body;
  if (head.method == "HEAD") kind_ = Incoming::Kind::kResponseToHead;
  if (repeatable) socket_ = connections_.take_idle(origin_);
  if (!socket_) return connect();
  socket_->wakeup = &caller_.wakeup();
  may_repeat_ = true;
  send();
}

void Call::start_with_own(Head head, std::string body, bool repeatable) {
  own_body_ = std::move(body);
  start(std::move(head), own_body_, repeatable);
}

// Returns whether it has been sent.
bool Call::poll_request() {
  if (stage_ == Stage::kConnecting) {
    if (socket_->busy) return false;
    if (socket_->error == asio::error::no_descriptors)
      throw CallFailed(Cause::kNoDescriptors,
                       "cled is at its limit of open files; try again shortly");
    if (socket_->error) throw CallFailed(Cause::kUnreachable, socket_->error.message());
    if (only_connects_) return true;
    send();
  }
  if (stage_ != Stage::kSending) return true;
  if (!socket_->busy && !socket_->error && !socket_->ended && body_sent_ < body_.size())
    socket_->write(std::string(next_slice()));
  // A server may refuse a request before it has read it all, and then its response is what counts.
  if (socket_->busy && !socket_->ended) return false;
  sent_all_ = !socket_->busy && !socket_->error && body_sent_ == body_.size();
  stage_ = Stage::kHead;
  since_ = Clock::now();
  response_.emplace(kind_);
  return true;
}

bool Call::poll_head() {
  while (true) {
    response_->parse(socket_->inbox, socket_->ended);
    socket_->listen();
    if (response_->state == Incoming::State::kHead) return false;
    const unsigned status = response_->head.status;
    if (response_->state != Incoming::State::kDone || status >= 200 || status == 101) break;
    response_.emplace(kind_);
  }
  if (response_->has_head) {
    std::string().swap(start_);
    std::string().swap(own_body_);
    stage_ = Stage::kBody;
    return true;
  }
  if (!may_repeat_ || response_->head.status != 0)
    throw CallFailed(Cause::kBroken, "it sent no whole HTTP response");
  connect();
  return false;
}

bool Call::poll_body() {
  const std::size_t before = response_->body.size();
  response_->parse(socket_->inbox, socket_->ended);
  socket_->listen();
  if (done() || response_->body.size() > before) return true;
  if (response_->failed()) throw CallFailed(Cause::kBroken, "its response broke off");
  return false;
}

bool Call::poll() {
  if (done()) return false;
  const bool has_news =
      has_head() ? poll_body() : poll_request() && (only_connects_ || poll_head());
  if (has_news) since_ = Clock::now();
  if (!has_news) require_time(deadline());
  return has_news;
}

Time Call::deadline() const {
  constexpr Duration kConnectPatience = std::chrono::seconds(10);
  if (stage_ == Stage::kConnecting) return since_ + std::min(patience_, kConnectPatience);
  if (done()) return Time::max();
  return (stage_ == Stage::kSending ? socket_->last_progress : since_) + patience_;
}

void Call::require_time(Time limit) const {
  if (caller_.overdue()) throw CallFailed(Cause::kShutdown, "cled had to shut down before its end");
  if (Clock::now() < limit) return;
  if (stage_ != Stage::kConnecting) throw CallFailed(Cause::kTimeout, "it was silent for too long");
  throw CallFailed(Cause::kUnreachable, origin_.is_secure
                                            ? "it took no TLS connection; check that it has https"
                                            : "it took no connection in time");
}

Task<> Call::advance(Client& client) {
  while (!done() && !poll()) co_await client.wait(deadline());
}

Task<> Call::upload(Client& client, const Head& head) {
  Incoming& request = client.request();
  // The body is not touched before there is a connection, so another server may still get it.
  only_connects_ = true;
  connect();
  while (!poll()) co_await client.wait(deadline());
  only_connects_ = false;
  start_ = head.serialized();
  while (true) {
    const bool last = request.state == Incoming::State::kDone;
    if (request.length) {
      start_ += request.body;
    } else {
      append_chunk(start_, request.body, last);
    }
    request.body.clear();
    if (stage_ != Stage::kConnecting) send();
    while (!poll_request()) {
      require_time(deadline());
      co_await client.wait(deadline());
    }
    if (last || !sent_all_) break;
    co_await client.read_body(1);
    if (request.failed()) throw ClientGone();
  }
}

Task<> Call::tunnel(Client& client) {
  Socket& near = client.socket();
  Socket& far = *socket_;
  Time last_heard = Clock::now();
  const auto copy = [&last_heard](Socket& from, Socket& to) {
    if (!to.busy && !from.inbox.empty()) {
      to.write(std::exchange(from.inbox, {}));
      last_heard = Clock::now();
    }
    from.listen();
    return !to.error && (to.busy || !from.ended);
  };
  while (copy(near, far) && copy(far, near)) {
    require_time(last_heard + patience_);
    co_await client.wait(last_heard + patience_);
  }
}

}  // namespace cled::serving

#include "proxy/http/call.h"

#include <algorithm>

namespace cled::proxy {
namespace {

using Cause = CallFailed::Cause;

}  // namespace

Call::~Call() {
  if (!socket_) return;
  const bool reusable = sent_all_ && !socket_->busy && done() && response_->keeps_alive &&
                        response_->head.status != 101;
  try {
    if (reusable && !client_.draining()) {
      pool_.give_back(std::move(socket_));
    } else {
      socket_->close();
    }
  } catch (const std::exception&) {
    // The socket then closes with its last owner.
  }
}

void Call::connect() {
  if (socket_) socket_->close();
  socket_ = pool_.connect(client_.bell().get_executor());
  socket_->bell = &client_.bell();
  stage_ = Stage::kConnecting;
  since_ = Clock::now();
  may_repeat_ = false;
}

void Call::send() {
  socket_->write(may_repeat_ ? request_ : std::exchange(request_, {}));
  socket_->listen();
  stage_ = Stage::kSending;
}

void Call::start(const Head& head, std::string_view body, bool repeatable) {
  request_ = head.serialized().append(body);
  if (head.method == "HEAD") kind_ = Incoming::Kind::kResponseToHead;
  socket_ = pool_.take_idle();
  if (!socket_) return connect();
  socket_->bell = &client_.bell();
  may_repeat_ = repeatable;
  send();
}

// Returns whether it has been sent.
bool Call::poll_request() {
  if (stage_ == Stage::kConnecting) {
    if (socket_->busy) return false;
    if (socket_->error) throw CallFailed(Cause::kUnreachable, socket_->error.message());
    send();
  }
  if (stage_ != Stage::kSending) return true;
  // A server may refuse a request before it has read it all, and then its response is what counts.
  if (socket_->busy && !socket_->ended) return false;
  sent_all_ = !socket_->busy && !socket_->error;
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
    std::string().swap(request_);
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
  const bool has_news = has_head() ? poll_body() : poll_request() && poll_head();
  if (has_news) since_ = Clock::now();
  if (!has_news) require_time(deadline());
  return has_news;
}

Clock::time_point Call::deadline() const {
  constexpr Clock::duration kConnectPatience = std::chrono::seconds(10);
  if (stage_ == Stage::kConnecting) return since_ + std::min(patience_, kConnectPatience);
  if (done()) return Clock::time_point::max();
  return (stage_ == Stage::kSending ? socket_->last_progress : since_) + patience_;
}

void Call::require_time(Clock::time_point limit) const {
  if (client_.overdue()) throw CallFailed(Cause::kShutdown, "cled had to shut down before its end");
  if (Clock::now() >= limit) throw CallFailed(Cause::kTimeout, "it was silent for too long");
}

Task<> Call::advance() {
  while (!done() && !poll()) co_await client_.wait(deadline());
}

Task<> Call::upload(const Head& head) {
  Incoming& request = client_.request();
  request_ = head.serialized();
  connect();
  while (true) {
    const bool last = request.state == Incoming::State::kDone;
    if (request.length) {
      request_ += request.body;
    } else {
      append_chunk(request_, request.body, last);
    }
    request.body.clear();
    if (stage_ != Stage::kConnecting) send();
    while (!poll_request()) {
      require_time(deadline());
      co_await client_.wait(deadline());
    }
    if (last || !sent_all_) break;
    co_await client_.read_body(1);
    if (request.failed()) throw ClientGone();
  }
}

Task<> Call::tunnel() {
  Socket& near = client_.socket();
  Socket& far = *socket_;
  Clock::time_point last_heard = Clock::now();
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
    co_await client_.wait(last_heard + patience_);
  }
}

}  // namespace cled::proxy

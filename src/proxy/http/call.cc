#include "proxy/http/call.h"

#include <algorithm>

namespace cled::proxy {
namespace {

using Cause = CallFailed::Cause;
constexpr Clock::time_point kNever = Clock::time_point::max();

}  // namespace

Call::~Call() {
  if (!socket_) return;
  const bool reusable = sent_all_ && !socket_->busy && response_ && done() &&
                        response_->keeps_alive && response_->head.status != 101;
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

Task<> Call::wait(Clock::time_point limit, Clock::time_point wake) {
  if (client_.overdue()) throw CallFailed(Cause::kShutdown, "cled had to shut down before its end");
  if (Clock::now() >= limit) throw CallFailed(Cause::kTimeout, "it was silent for too long");
  return client_.wait(std::min(limit, wake));
}

Task<> Call::connect() {
  constexpr Clock::duration kConnectPatience = std::chrono::seconds(10);
  if (socket_) socket_->close();
  socket_ = pool_.connect(client_.bell().get_executor());
  socket_->bell = &client_.bell();
  const Clock::time_point limit = Clock::now() + std::min(patience_, kConnectPatience);
  while (socket_->busy) co_await wait(limit, kNever);
  if (socket_->error) throw CallFailed(Cause::kUnreachable, socket_->error.message());
}

// A server may refuse a request before it has read it all, and then its response is what counts.
Task<> Call::write(std::string bytes) {
  socket_->write(std::move(bytes));
  socket_->listen();
  while (socket_->busy && !socket_->ended)
    co_await wait(socket_->last_progress + patience_, kNever);
  sent_all_ = !socket_->busy && !socket_->error;
}

Task<> Call::read_head(bool to_head_request) {
  const auto kind = to_head_request ? Incoming::Kind::kResponseToHead : Incoming::Kind::kResponse;
  const Clock::time_point limit = Clock::now() + patience_;
  response_.emplace(kind);
  while (true) {
    response_->parse(socket_->inbox, socket_->ended);
    socket_->listen();
    if (response_->state == Incoming::State::kHead) {
      co_await wait(limit, kNever);
    } else if (done() && response_->head.status < 200 && response_->head.status != 101) {
      response_.emplace(kind);
    } else {
      break;
    }
  }
}

Task<> Call::ask(const Head& head, const std::string& body, bool repeatable) {
  socket_ = pool_.take_idle();
  bool reused = socket_ != nullptr;
  while (true) {
    if (!reused) co_await connect();
    socket_->bell = &client_.bell();
    std::string request = head.serialized() + body;
    co_await write(std::move(request));
    co_await read_head(head.method == "HEAD");
    if (has_head()) co_return;
    if (!std::exchange(reused, false) || !repeatable || response_->head.status != 0) break;
  }
  throw CallFailed(Cause::kBroken, "it sent no whole HTTP response");
}

Task<> Call::upload(const Head& head) {
  Incoming& request = client_.request();
  co_await connect();
  std::string out = head.serialized();
  while (true) {
    const bool last = request.state == Incoming::State::kDone;
    if (request.length) {
      out += request.body;
    } else {
      append_chunk(out, request.body, last);
    }
    request.body.clear();
    co_await write(std::move(out));
    out.clear();
    if (last || !sent_all_) break;
    co_await client_.read_body(1);
    if (request.failed()) throw ClientGone();
  }
  co_await read_head(false);
  if (!has_head()) throw CallFailed(Cause::kBroken, "it sent no whole HTTP response");
}

Task<> Call::read_body(Clock::time_point deadline) {
  const std::size_t before = response_->body.size();
  const Clock::time_point limit = Clock::now() + patience_;
  while (true) {
    response_->parse(socket_->inbox, socket_->ended);
    socket_->listen();
    if (done() || response_->body.size() > before) break;
    if (response_->failed()) throw CallFailed(Cause::kBroken, "its response broke off");
    if (Clock::now() >= deadline) break;
    co_await wait(limit, deadline);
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
  while (copy(near, far) && copy(far, near)) co_await wait(last_heard + patience_, kNever);
}

}  // namespace cled::proxy

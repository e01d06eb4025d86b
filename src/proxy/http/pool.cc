#include "proxy/http/pool.h"

namespace cled::proxy {

std::shared_ptr<Socket> Pool::take_idle() {
  close_stale();
  while (!idle_.empty()) {
    std::shared_ptr<Socket> socket = std::move(idle_.back());
    idle_.pop_back();
    if (!socket->ended && socket->inbox.empty()) return socket;
    socket->close();
  }
  return nullptr;
}

std::shared_ptr<Socket> Pool::connect(const asio::any_io_executor& executor) const {
  auto socket = std::make_shared<Socket>(asio::ip::tcp::socket(executor));
  socket->connect(host_, port_, tls_);
  return socket;
}

void Pool::give_back(std::shared_ptr<Socket> socket) {
  socket->bell = nullptr;
  socket->last_progress = Clock::now();
  socket->listen();  // To learn if the server closes it.
  idle_.push_back(std::move(socket));
}

void Pool::close_stale() {
  // vLLM and llama.cpp close theirs after five, and a request must not cross that.
  constexpr std::chrono::seconds kMaxIdle{4};
  for (; !idle_.empty() && idle_.front()->last_progress + kMaxIdle < Clock::now();
       idle_.pop_front())
    idle_.front()->close();
}

void Pool::close_all() {
  for (const auto& socket : idle_) socket->close();
  idle_.clear();
}

}  // namespace cled::proxy

#include "http/connections.h"

namespace cled::serving {
namespace {

void close_stale_in(std::deque<std::shared_ptr<Socket>>& idle) {
  // vLLM and llama.cpp close theirs after five, and a request must not cross that.
  constexpr std::chrono::seconds kMaxIdle{4};
  for (; !idle.empty() && idle.front()->last_progress + kMaxIdle < Clock::now(); idle.pop_front())
    idle.front()->close();
}

}  // namespace

std::shared_ptr<Socket> Connections::take_idle(const Origin& origin) {
  auto& idle = idle_[origin];
  close_stale_in(idle);
  while (!idle.empty()) {
    std::shared_ptr<Socket> socket = std::move(idle.back());
    idle.pop_back();
    if (!socket->ended && socket->inbox.empty()) return socket;
    socket->close();
  }
  return nullptr;
}

std::shared_ptr<Socket> Connections::connect(const Origin& origin,
                                             const asio::any_io_executor& executor) {
  if (Socket::descriptors_are_scarce()) close_all();
  auto socket = std::make_shared<Socket>(asio::ip::tcp::socket(executor));
  socket->connect(origin, origin.is_secure ? &trust_.context() : nullptr);
  return socket;
}

void Connections::give_back(const Origin& origin, std::shared_ptr<Socket> socket) {
  if (Socket::descriptors_are_scarce()) return socket->close();
  socket->wakeup = nullptr;
  socket->last_progress = Clock::now();
  socket->listen();  // To learn if the server closes it.
  idle_[origin].push_back(std::move(socket));
}

void Connections::close_stale() {
  for (auto& [origin, idle] : idle_) close_stale_in(idle);
  std::erase_if(idle_, [](const auto& entry) { return entry.second.empty(); });
}

void Connections::close_all() {
  for (const auto& [origin, idle] : idle_)
    for (const auto& socket : idle) socket->close();
  idle_.clear();
}

}  // namespace cled::serving

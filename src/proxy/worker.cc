#include "proxy/worker.h"

#include <boost/asio/co_spawn.hpp>

namespace cled::serving {

Worker::Worker(State& state) : state_(state) {
  sweep();
  thread_ = std::thread([this] { context_.run(); });
}

Worker::~Worker() {  // NOLINT(bugprone-exception-escape)
  drain(Clock::now());
  join();
}

void Worker::join() {
  if (thread_.joinable()) thread_.join();
}

void Worker::sweep() {
  if (drain_deadline_) return;
  connections_.close_stale();
  sweeper_.expires_after(std::chrono::seconds(1));
  sweeper_.async_wait([this](const auto&) { sweep(); });
}

void Worker::adopt(asio::ip::tcp::socket socket, Entry entry, std::atomic<std::size_t>& count) {
  ++load_;
  ++count;
  asio::co_spawn(context_, attend(std::move(socket), entry),
                 [this, &count](const std::exception_ptr&) {
                   --load_;
                   --count;
                 });
}

void Worker::drain(Time deadline) {
  asio::post(context_, [this, deadline] {
    if (drain_deadline_) return;
    drain_deadline_ = deadline;
    sweeper_.cancel();
    connections_.close_all();
    for (Client* client : clients_) client->drain(deadline);
  });
}

Task<> Worker::attend(asio::ip::tcp::socket socket, Entry entry) {
  Client client(std::move(socket));
  Session session{state_, connections_, client, entry};
  clients_.insert(&client);
  if (drain_deadline_) client.drain(*drain_deadline_);
  state_.metrics.add_connections(1);
  try {
    co_await serve(session);
  } catch (const ClientGone&) {
    // Its requests are cancelled by now.
  } catch (const std::exception& error) {
    state_.log.warn("connection_failed", {{"problem", error.what()}});
  }
  state_.metrics.add_connections(-1);
  clients_.erase(&client);
}

}  // namespace cled::serving

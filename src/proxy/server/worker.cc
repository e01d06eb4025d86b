#include "proxy/server/worker.h"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>

namespace cled::proxy {

Worker::Worker(State& state, asio::ssl::context* tls, std::size_t most_clients)
    : state_(state), most_clients_(most_clients) {
  for (const Upstream& upstream : state.settings.upstreams)
    pools_.emplace_back(upstream.host, upstream.port, upstream.is_secure ? tls : nullptr);
  sweep();
  thread_ = std::thread([this] { context_.run(); });
}

Worker::~Worker() {  // NOLINT(bugprone-exception-escape)
  drain(Clock::now());
  thread_.join();
}

void Worker::sweep() {
  if (drain_deadline_) return;
  for (Pool& pool : pools_) pool.close_stale();
  sweeper_.expires_after(std::chrono::seconds(1));
  sweeper_.async_wait([this](const auto&) { sweep(); });
}

void Worker::adopt(asio::ip::tcp::socket socket) {
  ++load_;
  asio::co_spawn(context_, attend(std::move(socket)), asio::detached);
}

void Worker::drain(Clock::time_point deadline) {
  asio::post(context_, [this, deadline] {
    if (drain_deadline_) return;
    drain_deadline_ = deadline;
    sweeper_.cancel();
    for (Pool& pool : pools_) pool.close_all();
    for (Client* client : clients_) client->drain(deadline);
  });
}

Task<> Worker::attend(asio::ip::tcp::socket socket) {
  Client client(std::move(socket));
  Session session{state_, pools_, client, clients_.size() >= most_clients_};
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
  --load_;
}

}  // namespace cled::proxy

#include "proxy/server.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>

#include "proxy/worker.h"

namespace cled::serving {
namespace {

// These live on the spare descriptors. Further ones wait in the kernel's queue, which takes none.
constexpr std::size_t kMostSurplus = 24;
constexpr std::size_t kMostOfOperators = 16;

// Each takes one descriptor, and another for its upstream. An event loop takes three.
std::size_t most_connections(std::size_t loops) {
  constexpr std::size_t kMaxConnections = 16'384;
  constexpr std::size_t kLoopsOnSpares = 6;
  const std::size_t for_loops = 3 * (loops - std::min(loops, kLoopsOnSpares));
  const std::size_t sockets = Socket::most_open();
  return std::min(kMaxConnections, (sockets - std::min(sockets / 2, for_loops)) / 2);
}

std::string url_of(const asio::ip::tcp::acceptor& acceptor) {
  const asio::ip::tcp::endpoint place = acceptor.local_endpoint();
  const std::string host = place.address().to_string();
  return fmt::format("http://{}:{}", place.address().is_v6() ? '[' + host + ']' : host,
                     place.port());
}

}  // namespace

class Server::Listener {
 public:
  Listener(Settings chosen, std::vector<PoolSettings> pools, Detector detector,
           Spool::Write write_log)
      : state_(std::move(chosen), std::move(detector), std::move(write_log)) {
    const Settings& settings = state_.settings;
    const std::size_t loops = settings.threads + 2;
    state_.fleet.configure(std::move(pools));
    open(settings.host, settings.port, Entry::kClient, most_connections(loops));
    if (settings.admin_port)
      open(settings.admin_host.empty() ? settings.host : settings.admin_host, *settings.admin_port,
           Entry::kAdmin, kMostOfOperators);
    for (int i = 0; i < settings.threads; ++i) workers_.emplace_back(state_);
    const std::string url = url_of(ports_.front().acceptor);
    if (settings.admin_port) {
      state_.log.info("listening", {{"url", url}, {"admin_url", url_of(ports_.back().acceptor)}});
    } else {
      state_.log.info("listening", {{"url", url}});
    }
    state_.fleet.start_checking();
    for (Port& port : ports_) accept(port);
    thread_ = std::thread([this] { context_.run(); });
  }

  ~Listener() {  // NOLINT(bugprone-exception-escape): it runs only as the program ends.
    asio::post(context_, [this] {
      for (Port& port : ports_) port.acceptor.close();
    });
    thread_.join();
    state_.log.info("draining", {});
    for (Worker& worker : workers_) worker.drain(Clock::now() + state_.settings.drain);
    state_.fleet.stop_checking();
    // The last of the background's work may still hold on to a worker's loop.
    for (Worker& worker : workers_) worker.join();
    state_.background.join();
    workers_.clear();
    state_.log.info("stopped", {});
  }

  void reload(const std::function<std::vector<PoolSettings>()>& read) {
    try {
      state_.fleet.configure(read());
    } catch (const Error& error) {
      state_.metrics.add(Count::kReloads, {{"result", "failed"}});
      return state_.log.warn("reload_failed", {{"problem", error.what()}});
    }
    state_.metrics.add(Count::kReloads, {{"result", "ok"}});
    state_.log.info("reloaded", {});
  }

 private:
  struct Port {
    Port(asio::io_context& context, Entry way, std::size_t limit)
        : acceptor(context), pause(context), entry(way), most(limit) {}

    asio::ip::tcp::acceptor acceptor;
    asio::steady_timer pause;
    Entry entry;
    std::size_t most;
    std::atomic<std::size_t> served = 0;
  };

  void open(const std::string& host, std::uint16_t number, Entry entry, std::size_t most) {
    try {
      asio::ip::tcp::resolver resolver(context_);
      ports_.emplace_back(context_, entry, most).acceptor = {
          context_, *resolver.resolve(host, std::to_string(number)).begin()};
    } catch (const boost::system::system_error& error) {
      throw Error(fmt::format("cannot listen at {}, port {}: {}; choose another host or port", host,
                              number, error.code().message()));
    }
  }

  void accept_after(Port& port, std::chrono::milliseconds pause) {
    port.pause.expires_after(pause);
    port.pause.async_wait([this, &port](const auto&) { accept(port); });
  }

  void accept(Port& port) {
    if (!port.acceptor.is_open()) return;
    if (port.served >= port.most && surplus_ >= kMostSurplus)
      return accept_after(port, std::chrono::milliseconds(2));
    Worker& worker = *std::ranges::min_element(workers_, {}, &Worker::load);
    port.acceptor.async_accept(
        worker.executor(), [this, &port, &worker](const auto& code, auto socket) {
          // Out of descriptors, most likely, so trying again at once would spin.
          if (code) return accept_after(port, std::chrono::milliseconds(20));
          const bool has_room = port.served < port.most;
          worker.adopt(std::move(socket), has_room ? port.entry : Entry::kSurplus,
                       has_room ? port.served : surplus_);
          accept(port);
        });
  }

  State state_;
  asio::io_context context_{1};
  std::deque<Port> ports_;
  std::atomic<std::size_t> surplus_ = 0;
  std::deque<Worker> workers_;
  std::thread thread_;
};

Server::Server(Settings settings, std::vector<PoolSettings> pools, Detector detector,
               std::function<void(std::string_view)> write_log)
    : listener_(std::make_unique<Listener>(std::move(settings), std::move(pools),
                                           std::move(detector), std::move(write_log))) {}

Server::~Server() = default;

void Server::reload(const std::function<std::vector<PoolSettings>()>& read) {
  listener_->reload(read);
}

}  // namespace cled::serving

#include "proxy/server/server.h"

#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>
#include <deque>

#include "proxy/server/worker.h"

namespace cled::proxy {
namespace {

// Each takes one descriptor, and another for its upstream.
std::size_t most_connections() {
  constexpr rlim_t kMaxConnections = 16'384;
  constexpr rlim_t kSpare = 64;
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  return std::min(kMaxConnections, (std::max(files.rlim_cur, 2 * kSpare) - kSpare) / 2);
}

std::unique_ptr<asio::ssl::context> tls_for(const Settings& settings) {
  if (std::ranges::none_of(settings.upstreams, &Upstream::is_secure)) return nullptr;
  auto tls = std::make_unique<asio::ssl::context>(asio::ssl::context::tls_client);
  SSL_CTX_set_min_proto_version(tls->native_handle(), TLS1_2_VERSION);
  tls->set_default_verify_paths();
  boost::system::error_code code;
  if (!settings.ca_file.empty()) tls->load_verify_file(settings.ca_file, code);
  if (code) throw Error(settings.ca_file + ": no certificate could be read; give a PEM file");
  return tls;
}

}  // namespace

class Server::Listener {
 public:
  Listener(Settings settings, Detector detector, Spool::Write write_log)
      : state_(std::move(settings), std::move(detector), std::move(write_log)),
        tls_(tls_for(state_.settings)) {
    bind();
    const auto threads = static_cast<std::size_t>(state_.settings.threads);
    const std::size_t clients_each = (most_connections() + threads - 1) / threads;
    for (std::size_t i = 0; i < threads; ++i)
      workers_.emplace_back(state_, tls_.get(), clients_each);
    const asio::ip::tcp::endpoint place = acceptor_.local_endpoint();
    const std::string host = place.address().to_string();
    state_.log.info(
        "listening",
        {{"url", fmt::format("http://{}:{}", place.address().is_v6() ? '[' + host + ']' : host,
                             place.port())}});
    accept();
    thread_ = std::thread([this] { context_.run(); });
  }

  ~Listener() {  // NOLINT(bugprone-exception-escape): it runs only as the program ends.
    asio::post(context_, [this] { acceptor_.close(); });
    thread_.join();
    state_.log.info("draining", {});
    for (Worker& worker : workers_) worker.drain(Clock::now() + state_.settings.drain);
    workers_.clear();
    state_.log.info("stopped", {});
  }

 private:
  void bind() {
    const Settings& settings = state_.settings;
    try {
      asio::ip::tcp::resolver resolver(context_);
      acceptor_ = {context_,
                   *resolver.resolve(settings.host, std::to_string(settings.port)).begin()};
    } catch (const boost::system::system_error& error) {
      throw Error(fmt::format("cannot listen at {}, port {}: {}; choose another host or port",
                              settings.host, settings.port, error.code().message()));
    }
  }

  void accept() {
    if (!acceptor_.is_open()) return;
    Worker& worker = *std::ranges::min_element(workers_, {}, &Worker::load);
    acceptor_.async_accept(worker.executor(), [this, &worker](const auto& code, auto socket) {
      if (!code) {
        worker.adopt(std::move(socket));
        return accept();
      }
      // Out of descriptors, most likely, so trying again at once would spin.
      pause_.expires_after(std::chrono::milliseconds(20));
      pause_.async_wait([this](const auto&) { accept(); });
    });
  }

  State state_;
  std::unique_ptr<asio::ssl::context> tls_;
  std::deque<Worker> workers_;
  asio::io_context context_{1};
  asio::ip::tcp::acceptor acceptor_{context_};
  asio::steady_timer pause_{context_};
  std::thread thread_;
};

Server::Server(Settings settings, Detector detector,
               std::function<void(std::string_view)> write_log)
    : listener_(std::make_unique<Listener>(std::move(settings), std::move(detector),
                                           std::move(write_log))) {}

Server::~Server() = default;

}  // namespace cled::proxy

#pragma once

#include <atomic>
#include <boost/asio/io_context.hpp>
#include <optional>
#include <set>
#include <thread>

#include "proxy/session.h"

namespace cled::serving {

// One thread with its own clients and upstream connections, so that neither needs a lock.
class Worker {
 public:
  explicit Worker(State& state);
  // Waits until it has drained.
  ~Worker();  // NOLINT(bugprone-exception-escape): it runs only as the program ends.

  // These are for other threads. The socket must be of this executor.
  [[nodiscard]] asio::any_io_executor executor() { return context_.get_executor(); }
  [[nodiscard]] std::size_t load() const { return load_; }
  // `count` is raised for as long as the connection lasts.
  void adopt(asio::ip::tcp::socket socket, Entry entry, std::atomic<std::size_t>& count);
  void drain(Time deadline);
  // Until it has drained.
  void join();

 private:
  Task<> attend(asio::ip::tcp::socket socket, Entry entry);
  void sweep();

  State& state_;
  asio::io_context context_{1};
  asio::steady_timer sweeper_{context_};
  Connections connections_{state_.trust};
  std::set<Client*> clients_;
  std::atomic<std::size_t> load_ = 0;
  std::optional<Time> drain_deadline_;
  std::thread thread_;
};

}  // namespace cled::serving

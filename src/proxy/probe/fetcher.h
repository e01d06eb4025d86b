#pragma once

#include <atomic>
#include <boost/asio/io_context.hpp>
#include <string>
#include <vector>

#include "proxy/http/call.h"

namespace cled::proxy {

struct Fetch {
  Origin origin;
  Head head{};  // With no method, it only sees whether the server takes a connection.
  std::string body{};
};

struct Fetched {
  Head head;
  std::string body;
  std::optional<CallFailed> failure;
};

// Makes cled's own requests, several at once, and waits for them. For one thread, but for stop().
class Fetcher {
 public:
  explicit Fetcher(Trust& trust) : connections_(trust) {}

  // `patience` is for each as a whole.
  std::vector<Fetched> fetch(const std::vector<Fetch>& requests, Clock::duration patience);
  // Those under way fail at once, and so do all later ones.
  void stop();

 private:
  asio::io_context context_{1};
  Caller caller_{context_.get_executor()};
  Connections connections_;
  std::atomic<bool> stopped_ = false;
};

}  // namespace cled::proxy

#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "proxy/http/call_failed.h"
#include "proxy/http/clock.h"
#include "proxy/http/message.h"
#include "proxy/http/origin.h"
#include "proxy/http/trust.h"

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
  explicit Fetcher(Trust& trust);
  ~Fetcher();

  // `patience` is for each as a whole.
  std::vector<Fetched> fetch(const std::vector<Fetch>& requests, Clock::duration patience);
  // Those under way fail at once, and so do all later ones.
  void stop();

 private:
  struct Loop;  // Keeps Asio, which is slow to compile, from the layers that only probe.
  std::unique_ptr<Loop> loop_;
};

}  // namespace cled::proxy

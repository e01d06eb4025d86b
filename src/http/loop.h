#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "calls/dispatcher.h"
#include "http/trust.h"

namespace cled::serving {

// Runs jobs on the real network and clock, for a thread that has nothing else to do.
class Loop {
 public:
  explicit Loop(Trust& trust);
  ~Loop();

  [[nodiscard]] Dispatcher& dispatcher();

  // `done` is asked whenever jobs have gone on, and at least once in each `tick`.
  void run_until(const std::function<bool()>& done, Duration tick = std::chrono::milliseconds(200));

  template <typename Result>
  Result run(Job<Result> job) {
    run_until([&job] { return !job.running(); });
    return job.take();
  }

 private:
  struct Parts;  // Keeps Asio, which is slow to compile, from the callers.
  std::unique_ptr<Parts> parts_;
};

// The addresses of a host, in order. None if it cannot be resolved.
std::vector<std::string> addresses_of(const std::string& host);

}  // namespace cled::serving

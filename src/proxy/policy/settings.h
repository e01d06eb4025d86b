#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "cled/detector.h"
#include "proxy/judge/hold.h"
#include "proxy/policy/upstream.h"

namespace cled::proxy {

enum class Mode {
  kHold,     // Streams are held back while they are in doubt.
  kBuffer,   // They are held back whole.
  kObserve,  // Nothing is held back, re-run or cut.
};

// docs/proxy.md explains these.
struct Settings {
  std::string host = "127.0.0.1";
  std::uint16_t port = 8484;
  int threads = 1;
  std::vector<Upstream> upstreams;  // The first is the primary.
  std::string ca_file;
  std::chrono::seconds timeout{600};
  std::chrono::seconds drain{25};

  Sensitivity sensitivity;
  std::map<std::string, Budget, std::less<>> model_budgets;
  Budget min_budget{0};
  Budget max_budget{0.2};

  Mode mode = Mode::kHold;
  HoldLimits hold;
  std::chrono::seconds keep_alive{5};  // 0 for none.
  std::size_t runaway_bytes = 8192;    // 0 for no cut.
  bool allows_opt_out = true;
  std::chrono::seconds rerun_timeout{30};
  double loop_temperature = 0;
  bool rejects_repeats = false;
  double max_rerun_share = 0.2;

  std::string pairs_file;
  std::string sample_file;
  double sample_share = 0.01;
};

}  // namespace cled::proxy

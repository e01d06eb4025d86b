#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cled/detector.h"
#include "guard/context.h"

namespace cled::serving {

// docs/proxy.md explains these.
struct Settings {
  std::string host = "127.0.0.1";
  std::uint16_t port = 8484;
  std::string admin_host;  // Empty for `host`.
  std::optional<std::uint16_t> admin_port;
  std::string key;  // That clients must send.
  bool port_is_protected = false;
  int threads = 1;
  std::string ca_file;
  std::chrono::seconds timeout{600};
  std::chrono::seconds drain{25};

  Sensitivity sensitivity;
  std::map<std::string, Budget, std::less<>> model_budgets;
  Budget min_budget{0};
  Budget max_budget{0.2};

  Mode mode = Mode::kHold;
  GuardSettings guard;
  std::size_t runaway_bytes = 0;  // 0 for no cut.
  bool allows_opt_out = true;
  double max_rerun_share = 0.2;

  std::string pairs_file;
  std::string sample_file;
  double sample_share = 0.01;
};

}  // namespace cled::serving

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
#include "judge/hold.h"
#include "proxy/policy/upstream.h"

namespace cled::proxy {

using namespace judge;

enum class Mode {
  kHold,     // Streams are held back while they are in doubt.
  kBuffer,   // They are held back whole.
  kObserve,  // Nothing is held back, re-run or cut.
};

// The replicas of one model. docs/fleet.md explains these.
struct PoolSettings {
  std::string name = "default";
  std::vector<std::string> models;  // With none, it serves whatever no other pool does.
  std::vector<Upstream> members;
  std::vector<Upstream> fallbacks;
  std::string replica_header;  // Then the one member is a balancer.

  std::optional<double> probe_seconds;  // 0 for no timer.
  std::string probe_model;
  std::string baseline_file;
  double tolerance = 0.5;

  // Zero for no timer, as for one upstream unless it is asked for.
  [[nodiscard]] std::chrono::duration<double> probe_interval() const {
    const bool compares = members.size() > 1 || !replica_header.empty() || !baseline_file.empty();
    return std::chrono::duration<double>(probe_seconds.value_or(compares ? 30 : 0));
  }
};

// docs/proxy.md explains these.
struct Settings {
  std::string host = "127.0.0.1";
  std::uint16_t port = 8484;
  std::string admin_host;  // Empty for `host`.
  std::optional<std::uint16_t> admin_port;
  std::string key;  // That clients must send.
  bool port_is_protected = false;
  int threads = 1;
  bool sends_probes = true;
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
  std::size_t runaway_bytes = 0;       // 0 for no cut.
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

#pragma once

#include <algorithm>
#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "backends/upstream.h"
#include "probes/checks.h"

namespace cled::serving {

// The replicas of one model. docs/fleet.md explains these.
struct PoolSettings {
  std::string name = "default";
  std::vector<std::string> models;  // With none, it serves whatever no other pool does.
  std::vector<Upstream> members;
  std::vector<Upstream> fallbacks;
  std::string replica_header;  // Then the one member is a balancer.
  bool observes = false;       // No prompt is sent twice unless the operator asks for it.

  bool sends_probes = true;
  std::optional<double> probe_seconds;  // 0 for no timer.
  std::string probe_model;
  std::string baseline_file;
  std::optional<Baseline> baseline;  // Once that has been read.
  double tolerance = 0.5;
  std::vector<const Check*> checks;
  double check_seconds = 3600;

  std::optional<double> verify_share;  // Of the tokens. If it is empty, the servers decide.
  bool verifies_all = false;

  [[nodiscard]] bool has_many() const {
    return members.size() > 1 || !replica_header.empty() ||
           std::ranges::any_of(members, &Upstream::names_many);
  }
  // Zero for no timer, as for one upstream unless it is asked for.
  [[nodiscard]] Duration probe_interval() const {
    const double usual = has_many() || !baseline_file.empty() ? 30 : 0;
    return seconds(sends_probes ? probe_seconds.value_or(usual) : 0);
  }
  [[nodiscard]] bool has_timer() const { return probe_interval() > Duration(); }

  static Duration seconds(double count) {
    return std::chrono::duration_cast<Duration>(std::chrono::duration<double>(count));
  }
};

}  // namespace cled::serving

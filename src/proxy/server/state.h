#pragma once

#include <atomic>
#include <optional>
#include <vector>

#include "proxy/policy/budgets.h"
#include "proxy/policy/bypass.h"
#include "proxy/policy/fixed_outputs.h"
#include "proxy/policy/health.h"
#include "proxy/policy/rerun_cap.h"
#include "proxy/policy/resumed_responses.h"
#include "proxy/policy/routing.h"
#include "proxy/policy/settings.h"
#include "proxy/telemetry/log.h"
#include "proxy/telemetry/metrics.h"

namespace cled::proxy {

// What all connections share. Every member is constant or thread-safe.
struct State {
  // Throws Error for settings that cannot work.
  State(Settings chosen, Detector judge, Spool::Write write_log);

  const Settings settings;
  const Detector detector;
  const std::vector<std::string> names;  // Of the upstreams.
  const Budgets budgets;
  Metrics metrics;
  Log log;
  std::optional<Spool> pairs;
  std::optional<Spool> sample;

  RerunCap rerun_cap;
  Health health;
  Routing routing{names.size(), health};
  CacheBypass bypass;
  FixedOutputs fixed_outputs;
  ResumedResponses resumed_responses;
  std::atomic<std::size_t> buffered_bytes = 0;  // Of requests.
};

}  // namespace cled::proxy

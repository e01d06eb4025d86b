#pragma once

#include <atomic>
#include <boost/asio/thread_pool.hpp>
#include <optional>

#include "proxy/policy/budgets.h"
#include "proxy/policy/bypass.h"
#include "proxy/policy/fixed_outputs.h"
#include "proxy/policy/rerun_cap.h"
#include "proxy/policy/resumed_responses.h"
#include "proxy/server/fleet.h"

namespace cled::proxy {

// What all threads share. Each part is constant or thread-safe.
struct State {
  // Throws Error for settings that cannot work.
  State(Settings chosen, Detector judge, Spool::Write write_log);

  const Settings settings;
  const Detector detector;
  const Budgets budgets;
  Metrics metrics;
  Log log;
  std::optional<Spool> pairs;
  std::optional<Spool> sample;

  Trust trust{settings.ca_file};
  Fleet fleet;
  RerunCap rerun_cap;
  CacheBypass bypass;
  FixedOutputs fixed_outputs;
  ResumedResponses resumed_responses;
  std::atomic<std::size_t> buffered_bytes = 0;  // For requests.
  asio::thread_pool background;                 // For work that would hold up an event loop.
};

}  // namespace cled::proxy

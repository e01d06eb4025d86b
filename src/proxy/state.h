#pragma once

#include <atomic>
#include <boost/asio/thread_pool.hpp>
#include <optional>

#include "guard/memory.h"
#include "http/socket.h"
#include "proxy/budgets.h"
#include "proxy/fleet.h"

namespace cled::serving {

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
  Memory memory{settings.max_rerun_share};
  std::atomic<std::size_t> buffered_bytes = 0;  // For requests.
  asio::thread_pool background;                 // For work that would hold up an event loop.
};

}  // namespace cled::serving

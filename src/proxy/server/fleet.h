#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "proxy/probe/watch.h"

namespace cled::proxy {

// A pool with its settings, as they were when a request came.
struct ServedPool {
  PoolSettings settings;
  std::shared_ptr<Pool> pool;
};

using ServedPools = std::vector<std::shared_ptr<const ServedPool>>;

// All the pools. Thread-safe, but only one thread may configure it.
class Fleet {
 public:
  // The references must outlive it.
  Fleet(const Settings& settings, Checking checking, double budget, Trust& trust, Metrics& metrics,
        Log& log);

  // Replicas that stay keep their state. If it throws Error, nothing has changed.
  void configure(std::vector<PoolSettings> pools);
  // Begins to probe as the last configure() said.
  void watch();
  void stop_watching() { watches_.clear(); }

  [[nodiscard]] std::shared_ptr<const ServedPools> pools() const;
  // Null if none serves it.
  [[nodiscard]] std::shared_ptr<const ServedPool> pool_for(std::string_view model) const;
  // For requests that name no model. Requires that there is a pool.
  [[nodiscard]] std::shared_ptr<const ServedPool> default_pool() const;
  [[nodiscard]] FleetStatus status() const;

 private:
  std::shared_ptr<Pool> pool_named(const std::string& name);
  void start_series(const ServedPools& before, const ServedPools& after);

  const Settings& settings_;
  Checking checking_;
  double budget_;
  Trust& trust_;
  Metrics& metrics_;
  Log& log_;
  mutable std::mutex mutex_;
  std::shared_ptr<const ServedPools> pools_ = std::make_shared<ServedPools>();
  std::vector<ProbePlan> plans_;  // Until watch().
  std::map<std::string, std::unique_ptr<Watch>> watches_;
};

}  // namespace cled::proxy

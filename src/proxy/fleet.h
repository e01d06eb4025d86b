#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "fleet/pool.h"
#include "http/trust.h"
#include "proxy/log.h"
#include "proxy/metrics.h"
#include "proxy/settings.h"

namespace cled::serving {

using ServedPools = std::vector<std::shared_ptr<const ServedPool>>;

// All the pools, and the threads that check their replicas and follow their names. Thread-safe.
class Fleet {
 public:
  // The references must outlive it.
  Fleet(const Settings& settings, judge::Checking checking, double budget, Trust& trust,
        Metrics& metrics, Log& log)
      : settings_(settings),
        checking_(std::move(checking)),
        budget_(budget),
        trust_(trust),
        metrics_(metrics),
        log_(log) {}

  // Replicas that stay keep their state. If it throws Error, nothing has changed.
  void configure(std::vector<PoolSettings> pools);
  void start_checking();
  void stop_checking() { threads_.clear(); }

  [[nodiscard]] std::shared_ptr<const ServedPools> pools() const;
  // Null if none serves it.
  [[nodiscard]] std::shared_ptr<const ServedPool> pool_for(std::string_view model) const;
  // For requests that name no model. Requires that there is a pool.
  [[nodiscard]] std::shared_ptr<const ServedPool> default_pool() const;
  [[nodiscard]] FleetStatus status() const;

 private:
  void complete(PoolSettings& pool);
  std::shared_ptr<Pool> pool_named(const std::string& name);
  void set_replicas(const ServedPool& served);
  void check(const std::stop_token& stop);
  void follow_names(const std::stop_token& stop);

  const Settings& settings_;
  judge::Checking checking_;
  double budget_;
  Trust& trust_;
  Metrics& metrics_;
  Log& log_;
  std::mutex configuring_;
  mutable std::mutex mutex_;
  std::shared_ptr<const ServedPools> pools_ = std::make_shared<ServedPools>();
  std::vector<std::jthread> threads_;
};

}  // namespace cled::serving

#pragma once

#include "fleet/health.h"
#include "fleet/routing.h"
#include "fleet/samples.h"
#include "fleet/settings.h"
#include "fleet/verifier.h"

namespace cled::serving {

// What cled has learnt of the replicas of one model. It outlasts a reload. Thread-safe.
struct Pool {
  Pool(double budget, Health::OnChange on_change) : health(budget, std::move(on_change)) {}

  Health health;
  Routing routing{health};
  Verifier verifier{health};
  Samples samples;
};

// A pool with its settings, as they were when a request came.
struct ServedPool {
  PoolSettings settings;
  std::shared_ptr<Pool> pool;
};

}  // namespace cled::serving

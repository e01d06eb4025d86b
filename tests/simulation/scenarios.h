#pragma once

#include <map>

#include "simulation/world.h"

namespace cled::simulation {

inline constexpr std::size_t kRequestsOfAWorld = 100;

// Random servers, settings and requests.
void fill_at_random(World& world);

struct Failures {
  std::size_t requests = 0;
  std::size_t of_cled = 0;
  std::size_t of_round_robin = 0;
};

inline constexpr std::string_view kScenarios[] = {"hang", "refuse", "flap", "restart", "upgrade"};

// A pool whose replicas do that. `failures` must outlive the world's run.
void fill_as(std::string_view scenario, World& world, Failures& failures);

}  // namespace cled::simulation

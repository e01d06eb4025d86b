// simulate guard|fleet FIRST_SEED SEEDS
#include <fmt/format.h>

#include "base/names.h"
#include "simulation/scenarios.h"

namespace cled::simulation {
namespace {

// If the promise is broken, it runs the world again to print what happened to that request.
bool keeps_the_promise(std::uint64_t seed, const std::function<void(World&)>& fill) {
  for (const bool traces : {false, true}) {
    World world(seed);
    world.keeps_trace = traces;
    try {
      fill(world);
      world.run();
      return !traces;
    } catch (const Breach& breach) {
      if (!traces) continue;
      const Client& client =
          world.clients.at(std::stoul(breach.what.substr(breach.what.find(' '))));
      constexpr std::size_t kLastBytes = 300;
      fmt::print("Seed {}, {}\n{}\nThe client's last bytes: {}\n", seed, breach.what,
                 fmt::join(client.trace, "\n"),
                 client.received.substr(client.received.size() -
                                        std::min(client.received.size(), kLastBytes)));
    }
  }
  return false;
}

bool simulate_guards(std::uint64_t first, std::uint64_t seeds) {
  std::map<Outcome, std::size_t> outcomes;
  for (std::uint64_t seed = first; seed < first + seeds; ++seed) {
    const auto fill = [&outcomes](World& world) {
      fill_at_random(world);
      world.on_finish = [&outcomes](const Client& client) {
        ++outcomes[client.outcome.value_or(Outcome::kPending)];
      };
    };
    if (!keeps_the_promise(seed, fill)) return false;
    if ((seed + 1 - first) % 1000 == 0)
      fmt::print(stderr, "{} of {} seeds\n", seed + 1 - first, seeds);
  }
  fmt::print("{} requests, and no breach.\n", seeds * kRequestsOfAWorld);
  for (const auto& [outcome, count] : outcomes)
    fmt::print("{:>9} {}\n", count, name_in(kOutcomeNames, outcome));
  // A guard that repaired nothing would keep the promise too.
  return outcomes[Outcome::kCorrected] > 0 && outcomes[Outcome::kResumed] > 0;
}

bool simulate_fleets(std::uint64_t first, std::uint64_t seeds) {
  bool is_no_worse = true;
  fmt::print(
      "| Replicas | Requests | Failed behind cled | With round robin |\n| --- | --- | --- | --- "
      "|\n");
  for (const std::string_view scenario : kScenarios) {
    Failures failures;
    for (std::uint64_t seed = first; seed < first + seeds; ++seed)
      if (!keeps_the_promise(seed, [&](World& world) { fill_as(scenario, world, failures); }))
        return false;
    fmt::print("| {} | {} | {} | {} |\n", scenario, failures.requests, failures.of_cled,
               failures.of_round_robin);
    is_no_worse &= failures.of_cled <= failures.of_round_robin;
  }
  return is_no_worse;
}

}  // namespace
}  // namespace cled::simulation

int main(int argc, char** argv) try {
  using namespace cled::simulation;
  if (argc != 4) throw cled::Error("write: simulate guard|fleet FIRST_SEED SEEDS");
  const auto simulate = std::string_view(argv[1]) == "fleet" ? simulate_fleets : simulate_guards;
  return simulate(std::stoull(argv[2]), std::stoull(argv[3])) ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}

#include "proxy/fleet.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "backends/keys.h"
#include "fleet/checker.h"
#include "http/loop.h"
#include "http/socket.h"
#include "probes/baseline.h"

namespace cled::serving {
namespace {

std::vector<Upstream> upstreams_of(const PoolSettings& pool) {
  std::vector<Upstream> all = pool.members;
  all.insert(all.end(), pool.fallbacks.begin(), pool.fallbacks.end());
  return all;
}

void give_client_keys(PoolSettings& pool) {
  for (Upstream& member : pool.members) member.gets_client_key = true;
  for (Upstream& fallback : pool.fallbacks)
    fallback.gets_client_key |= std::ranges::count(pool.members, fallback.url, &Upstream::url) > 0;
}

void require_sound(const std::vector<PoolSettings>& pools) {
  std::set<std::string> names;
  for (const PoolSettings& pool : pools) {
    if (!pool.replica_header.empty() && !is_plain_name(pool.replica_header))
      throw Error("the replica header must be a header's name, like X-Replica");
    if (!pool.replica_header.empty() && pool.members.size() != 1)
      throw Error("a replica header needs exactly one upstream: the balancer");
    if (std::ranges::any_of(pool.replica_header.empty() ? pool.fallbacks : upstreams_of(pool),
                            &Upstream::names_many))
      throw Error("dns is for the upstreams of a pool, and not for a fallback or a balancer");
    for (const Upstream& upstream : upstreams_of(pool)) {
      if (names.insert(upstream.name()).second) continue;
      throw Error(upstream.name() +
                  (pools.size() > 1 || !upstream.given_name.empty()
                       ? " is given twice; give each upstream a name of its own"
                       : " is given twice; with no fallback, a re-run goes to it anyway"));
    }
  }
}

void require_scoring(Upstream& member, Trust& trust) {
  if (member.backend == &generic_backend()) {
    Loop loop(trust);
    Target target{&loop.dispatcher(), member, {}};
    const Reply reply = loop.run(target.list_models(std::chrono::seconds(5)));
    if (!reply.ok())
      throw Error(fmt::format(
          "--verify needs to know what {} is, but {}; start it first, or give --backend",
          member.name(), problem_in(reply)));
    member.backend = target.upstream.backend;
  }
  if (member.backend->scoring == Backend::Scoring::kNever)
    throw Error(fmt::format("{} cannot score answers; --verify needs vLLM, SGLang or llama.cpp",
                            member.name()));
}

// A name that has no address for now keeps those that it had, or stands for itself.
std::vector<Upstream> members_of(const ServedPool& served) {
  std::vector<Upstream> members;
  for (const Upstream& given : served.settings.members) {
    std::vector<std::string> addresses =
        given.names_many ? addresses_of(given.origin.host) : std::vector<std::string>();
    if (given.names_many && addresses.empty()) {
      const auto known = served.pool->health.upstreams();
      for (const ReplicaPtr& one : *known)
        if (one->upstream.url == given.url && !one->upstream.origin.address.empty())
          addresses.push_back(one->upstream.origin.address);
    }
    addresses.resize(std::min(addresses.size(), Health::kMostDiscovered));
    for (const std::string& address : addresses) members.push_back(given.at(address));
    if (addresses.empty()) members.push_back(given);
  }
  return members;
}

}  // namespace

std::shared_ptr<Pool> Fleet::pool_named(const std::string& name) {
  const auto known = pools();
  for (const auto& served : *known)
    if (served->settings.name == name) return served->pool;
  const auto tell = [this, name](const Replica& replica, std::string_view event,
                                 std::string_view why) {
    const bool is_bad = event == "upstream_sick" || event == "upstream_suspect" ||
                        event == "upstream_down" || event == "probe_failed";
    if (is_bad) return log_.warn(event, {{"upstream", replica.name}, {"pool", name}, {"why", why}});
    log_.info(event, {{"upstream", replica.name}, {"pool", name}});
  };
  return std::make_shared<Pool>(budget_, tell);
}

void Fleet::complete(PoolSettings& pool) {
  give_client_keys(pool);
  for (const Upstream& upstream : upstreams_of(pool)) {
    if (upstream.origin.is_secure) trust_.context();
    if (upstream.key.empty() || is_loopback(settings_.host) || !settings_.key.empty() ||
        settings_.port_is_protected)
      continue;
    throw Error(fmt::format(
        "anyone who reaches {} could spend the key of {}; ask clients for a key with --key-env "
        "VARIABLE, or give --port-is-protected if something else keeps strangers out",
        settings_.host, upstream.name()));
  }
  if (!pool.baseline_file.empty()) pool.baseline = read_baseline(pool.baseline_file);
  pool.observes = settings_.mode == Mode::kObserve;
  // Then no answer may wait for its verification.
  if (pool.observes && std::exchange(pool.verifies_all, false)) pool.verify_share = 1;
  for (Upstream& member : pool.members)
    if (pool.verifies_all || pool.verify_share > 0) require_scoring(member, trust_);
}

void Fleet::set_replicas(const ServedPool& served) {
  served.pool->health.set_replicas(served.settings, members_of(served), Clock::now());
  const auto upstreams = served.pool->health.upstreams();
  for (const ReplicaPtr& one : *upstreams) {
    metrics_.prepare(one->name, "other");
    for (const std::string& model : served.settings.models)
      metrics_.prepare(one->name, metrics_.model_label(model, true));
  }
}

void Fleet::configure(std::vector<PoolSettings> pools) {
  require_sound(pools);
  for (PoolSettings& pool : pools) complete(pool);
  const std::lock_guard configuring(configuring_);
  auto served = std::make_shared<ServedPools>();
  for (PoolSettings& settings : pools) {
    std::shared_ptr<Pool> pool = pool_named(settings.name);
    set_replicas(*served->emplace_back(
        std::make_shared<ServedPool>(ServedPool{std::move(settings), std::move(pool)})));
  }
  const std::lock_guard lock(mutex_);
  pools_ = std::move(served);
}

void Fleet::start_checking() {
  threads_.emplace_back([this](const std::stop_token& stop) { check(stop); });
  threads_.emplace_back([this](const std::stop_token& stop) { follow_names(stop); });
}

void Fleet::check(const std::stop_token& stop) {
  constexpr std::chrono::milliseconds kTick{20};
  Loop loop(trust_);
  std::shared_ptr<const ServedPools> followed;
  std::map<const Pool*, std::unique_ptr<Checker>> checkers;
  Time last_tick;
  loop.run_until(
      [&] {
        if (const auto now = pools(); now != std::exchange(followed, now)) {
          auto known = std::exchange(checkers, {});
          for (const auto& served : *now) {
            std::unique_ptr<Checker>& checker = checkers[served->pool.get()] =
                std::move(known[served->pool.get()]);
            if (checker) checker->follow(served->settings);
            if (!checker)
              checker = std::make_unique<Checker>(loop.dispatcher(), *served, checking_);
          }
        }
        if (Clock::now() >= last_tick + kTick / 2) {
          last_tick = Clock::now();
          for (const auto& [pool, checker] : checkers) checker->tick();
        }
        return stop.stop_requested();
      },
      kTick);
}

// On a thread of its own, since a resolver may take seconds.
void Fleet::follow_names(const std::stop_token& stop) {
  std::unique_lock configuring(configuring_);
  std::condition_variable_any pause;
  while (!pause.wait_for(configuring, stop, std::chrono::seconds(2),
                         [&stop] { return stop.stop_requested(); })) {
    const auto all = pools();
    for (const auto& served : *all)
      if (std::ranges::any_of(served->settings.members, &Upstream::names_many))
        set_replicas(*served);
    metrics_.keep_only(status());
  }
}

std::shared_ptr<const ServedPools> Fleet::pools() const {
  const std::lock_guard lock(mutex_);
  return pools_;
}

std::shared_ptr<const ServedPool> Fleet::pool_for(std::string_view model) const {
  const auto all = pools();
  std::shared_ptr<const ServedPool> for_the_rest;
  for (const auto& served : *all) {
    if (std::ranges::count(served->settings.models, model) > 0) return served;
    if (served->settings.models.empty()) for_the_rest = served;
  }
  return for_the_rest == nullptr && model.empty() && all->size() == 1 ? all->front() : for_the_rest;
}

std::shared_ptr<const ServedPool> Fleet::default_pool() const {
  auto served = pool_for({});
  return served ? served : pools()->front();
}

FleetStatus Fleet::status() const {
  FleetStatus status;
  const auto all = pools();
  for (const auto& served : *all)
    status.emplace_back(served->settings.name, served->pool->health.statuses());
  return status;
}

}  // namespace cled::serving

#include "proxy/server/fleet.h"

#include <algorithm>
#include <set>

#include "proxy/probe/baseline.h"

namespace cled::proxy {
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
    for (const Upstream& upstream : upstreams_of(pool)) {
      if (names.insert(upstream.name()).second) continue;
      throw Error(upstream.name() +
                  (pools.size() > 1 || !upstream.given_name.empty()
                       ? " is given twice; give each upstream a name of its own"
                       : " is given twice; with no fallback, a re-run goes to it anyway"));
    }
  }
}

}  // namespace

Fleet::Fleet(const Settings& settings, Checking checking, double budget, Trust& trust,
             Metrics& metrics, Log& log)
    : settings_(settings),
      checking_(std::move(checking)),
      budget_(budget),
      trust_(trust),
      metrics_(metrics),
      log_(log) {}

std::shared_ptr<Pool> Fleet::pool_named(const std::string& name) {
  for (const auto& served : *pools_)
    if (served->settings.name == name) return served->pool;
  const auto tell = [this, name](const Replica& replica, std::string_view event,
                                 std::string_view why) {
    const bool is_bad = event == "upstream_sick" || event == "upstream_suspect" ||
                        event == "upstream_down" || event == "probe_failed";
    if (is_bad) return log_.warn(event, {{"upstream", replica.name}, {"pool", name}, {"why", why}});
    log_.info(event, {{"upstream", replica.name}, {"pool", name}});
  };
  return std::make_shared<Pool>(budget_, settings_.mode != Mode::kObserve, tell);
}

void Fleet::start_series(const ServedPools& before, const ServedPools& after) {
  std::set<std::string> names;
  for (const auto& served : after) {
    for (const Upstream& upstream : upstreams_of(served->settings)) {
      names.insert(upstream.name());
      metrics_.prepare(upstream.name(), "other");
      for (const std::string& model : served->settings.models)
        metrics_.prepare(upstream.name(), metrics_.model_label(model, true));
    }
  }
  for (const auto& served : before) {
    for (const Upstream& upstream : upstreams_of(served->settings))
      if (!names.contains(upstream.name())) metrics_.forget(upstream.name());
  }
}

void Fleet::configure(std::vector<PoolSettings> pools) {
  require_sound(pools);
  std::vector<ProbePlan> plans;
  for (PoolSettings& pool : pools) {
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
    plans.push_back({pool, std::nullopt, settings_.sends_probes});
    if (!pool.baseline_file.empty()) plans.back().baseline = read_baseline(pool.baseline_file);
  }
  auto served = std::make_shared<ServedPools>();
  for (const ProbePlan& plan : plans) {
    const PoolSettings& settings = plan.settings;
    std::shared_ptr<Pool> pool = pool_named(settings.name);
    pool->health.set_replicas(settings.members, settings.fallbacks,
                              !settings.replica_header.empty(), plan.is_timed());
    if (plan.is_timed() && settings_.mode != Mode::kObserve &&
        (settings.members.size() > 2 || !settings.replica_header.empty()))
      pool->samples.want_another();
    served->push_back(std::make_shared<ServedPool>(ServedPool{settings, std::move(pool)}));
  }
  start_series(*pools_, *served);
  plans_ = std::move(plans);
  const std::lock_guard lock(mutex_);
  pools_ = std::move(served);
}

void Fleet::watch() {
  std::map<std::string, std::unique_ptr<Watch>> old = std::exchange(watches_, {});
  for (ProbePlan& plan : std::exchange(plans_, {})) {
    const std::string name = plan.settings.name;
    std::unique_ptr<Watch>& watch = watches_[name] = std::move(old[name]);
    if (watch) {
      watch->follow(std::move(plan));
    } else {
      watch = std::make_unique<Watch>(pool_named(name), std::move(plan), checking_, trust_,
                                      metrics_, log_);
    }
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

}  // namespace cled::proxy

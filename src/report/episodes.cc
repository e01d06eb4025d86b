#include "report/episodes.h"

#include <algorithm>
#include <cmath>

#include "health/monitor.h"

namespace cled::report {
namespace {

constexpr std::size_t kMostEpisodes = 64;
// Healthy traffic differs, so a share must be this many budgets before it is called wrong.
constexpr double kBudgetsOfAFault = 4;

// Models whose answers go through one monitor.
struct Pool {
  std::set<std::uint16_t> models;
  std::set<std::uint16_t> replicas;  // Empty to take the pool for one replica.
};

// The replicas of each model; and, where replicas serve several models, all those together, since
// each model alone may have too few answers to tell.
std::vector<Pool> pools_of_replicas(const Fleet& fleet) {
  std::vector<Pool> pools;
  std::vector<Pool> joined;
  for (auto [model, replicas] : fleet) {
    replicas.erase(kUnnamed);
    replicas.erase(kTooMany);
    if (replicas.size() < 2) continue;
    Pool pool{{model}, replicas};
    pools.push_back(pool);
    for (auto other = joined.begin(); other != joined.end();) {
      if (std::ranges::find_first_of(replicas, other->replicas) == replicas.end()) {
        ++other;
        continue;
      }
      pool.models.merge(other->models);
      pool.replicas.merge(other->replicas);
      other = joined.erase(other);
    }
    joined.push_back(std::move(pool));
  }
  for (Pool& pool : joined)
    if (pool.models.size() > 1) pools.push_back(std::move(pool));
  return pools;
}

// The proxy's test, for one pool.
class PoolMonitor {
 public:
  PoolMonitor(const Pool& pool, double budget) : pool_(pool), monitor_({.budget = budget}) {
    for (const std::uint16_t replica : pool.replicas) members_.emplace(replica, members_.size());
  }

  void observe(const Entry& entry, std::int64_t position, std::uint32_t prompt,
               std::vector<Episode>& episodes) {
    const bool by_replica = !members_.empty();
    const auto found = members_.find(entry.replica);
    if (by_replica && found == members_.end()) return;
    const std::size_t member = by_replica ? found->second : 0;
    // Scores follow the subject of the traffic, so only peers can show that they are high. Models
    // count as clients, so that one which is always flagged more is not held against its replica.
    if (!monitor_.observe({member, entry.flagged(), by_replica ? entry.score : 0, prompt,
                           pool_.models.size() > 1 ? entry.model + 1U : 0, position})) {
      return;
    }
    const auto finding = monitor_.finding(member);
    if (!finding || episodes.size() >= kMostEpisodes) return;
    const bool by_scores = finding->sign == health::Finding::Sign::kScores;
    if (by_scores && !finding->against_peers) return;
    episodes.push_back({.sign = by_scores ? Finding::Sign::kScores : Finding::Sign::kFlags,
                        .models = pool_.models,
                        .replica = by_replica ? std::optional(entry.replica) : std::nullopt,
                        .first = finding->began_mark,
                        .least_score = finding->least_score,
                        .usual_share = finding->expected_share,
                        .raised_share = static_cast<double>(finding->bad) /
                                        static_cast<double>(finding->answers + 1)});
  }

 private:
  const Pool& pool_;
  health::Monitor monitor_;
  std::map<std::uint16_t, std::size_t> members_;
};

// Follows an episode from its start, and ends it where the raised share last fitted better than the
// usual one, once the answers since have made that plain.
class Measure {
 public:
  explicit Measure(Episode& episode) : episode_(episode) {
    // An alarm comes after a run of bad luck, so its share errs upwards.
    const double usual = std::min(episode.usual_share, 0.5);
    const double raised = std::clamp(episode.raised_share / 2, 1.5 * usual, 0.9);
    for_bad_ = std::log(raised / usual);
    for_good_ = std::log((1 - raised) / (1 - usual));
  }

  void add(const Entry& entry, std::int64_t position) {
    constexpr double kPlain = 15;  // As a log likelihood ratio.
    Episode& episode = episode_;
    if (episode.last) return;
    if (!episode.concerns(entry)) {
      if (position >= episode.first &&
          episode.models.contains(entry.model) == episode.replica.has_value())
        peers_.add(entry.flagged());
      return;
    }
    if (position < episode.first) return episode.before.add(entry.flagged());
    if (during_.total == 0) episode.began = entry;
    during_.add(entry.flagged());
    if (entry.flagged()) ++episode.kinds[entry.kind];
    const bool is_bad = episode.sign == Finding::Sign::kScores ? entry.score >= episode.least_score
                                                               : entry.flagged();
    evidence_ += is_bad ? for_bad_ : for_good_;
    if (evidence_ > most_ || during_.total == 1) {
      most_ = evidence_;
      last_ = position;
      episode.ended = entry;
      episode.during = during_;
      episode.peers = peers_;
    }
    if (evidence_ < most_ - kPlain) episode.last = last_;
  }

  void close() {
    if (episode_.last) return;
    episode_.during = during_;
    episode_.peers = peers_;
  }

 private:
  Episode& episode_;
  double for_bad_;
  double for_good_;
  double evidence_ = 0;
  double most_ = 0;
  std::int64_t last_ = 0;
  Count during_;
  Count peers_;
};

// A short log shows a grave fault to the budget's test before the peers' test has seen enough. If
// the model is sound without one replica, that is the one to name.
void narrow_to_a_replica(const std::map<std::uint16_t, Count>& replicas, double budget,
                         Episode& episode) {
  const auto& [worst, own] =
      *std::ranges::max_element(replicas, {}, [](const auto& one) { return one.second.flagged; });
  const Count rest{episode.during.total - own.total, episode.during.flagged - own.flagged};
  if (worst == kUnnamed || worst == kTooMany || rest.share() > kBudgetsOfAFault * budget ||
      own.interval().first <= rest.interval().second)
    return;
  episode.replica = worst;
  episode.during = own;
  episode.peers = rest;
}

// Whether the first already tells of the second.
bool includes(const Episode& one, const Episode& other) {
  return one.replica == other.replica && std::ranges::includes(one.models, other.models) &&
         other.first <= one.last.value_or(other.first) &&
         one.first <= other.last.value_or(one.first);
}

class Search {
 public:
  Search(const Timeline& timeline, const FrequentPrompts& prompts, double budget)
      : timeline_(timeline), prompts_(prompts), budget_(budget) {}

  void monitor(const std::vector<Pool>& pools) {
    constexpr std::size_t kReplicasAtOnce = 200;  // Each takes memory.
    std::vector<Episode> episodes;
    for (auto pool = pools.begin(); pool != pools.end();) {
      std::vector<PoolMonitor> monitors;
      std::multimap<std::uint16_t, std::size_t> monitors_of_model;
      for (std::size_t replicas = 0; pool != pools.end() && replicas < kReplicasAtOnce; ++pool) {
        for (const std::uint16_t model : pool->models)
          monitors_of_model.emplace(model, monitors.size());
        monitors.emplace_back(*pool, budget_);
        replicas += std::max<std::size_t>(pool->replicas.size(), 1);
      }
      for_each_unexplained([&](const Entry& entry, std::int64_t position) {
        for (auto [one, end] = monitors_of_model.equal_range(entry.model); one != end; ++one)
          monitors[one->second].observe(entry, position, prompts_.key_of(entry), episodes);
      });
    }
    if (!episodes.empty()) accept(std::move(episodes));
  }

  void compare_with_the_budget() {
    struct OfModel {
      Episode episode{.sign = Finding::Sign::kOverBudget};
      std::uint64_t texts = 0;
      std::uint64_t distinct = 0;  // Flagged prompts.
      std::map<std::uint16_t, Count> replicas;
    };
    std::map<std::uint16_t, OfModel> models;
    std::vector<std::uint32_t> seen(1 << 16);
    Count all;
    for_each_unexplained([&](const Entry& entry, std::int64_t /*position*/) {
      OfModel& model = models[entry.model];
      if (model.texts == 0) model.episode.began = entry;
      model.texts += entry.texts;
      model.episode.during.add(entry.flagged());
      model.replicas[entry.replica].add(entry.flagged());
      all.add(entry.flagged());
      if (!entry.flagged()) return;
      ++model.episode.kinds[entry.kind];
      const std::uint32_t prompt = prompts_.key_of(entry);
      const std::uint32_t key = prompt + entry.model;
      if (prompt == 0 || std::exchange(seen[key % seen.size()], key) != key) ++model.distinct;
    });
    for (auto& [number, model] : models) {
      if (number == kTooMany || !is_far_above_the_budget(model.distinct, model.texts)) continue;
      const Count own = model.episode.during;
      model.episode.models = {number};
      model.episode.peers = {all.total - own.total, all.flagged - own.flagged};
      narrow_to_a_replica(model.replicas, budget_, model.episode);
      found.push_back(std::move(model.episode));
    }
  }

  std::vector<Episode> found;

 private:
  void for_each_unexplained(const Timeline::Visit& visit) const {
    timeline_.for_each([&](const Entry& entry, std::int64_t position) {
      if (std::ranges::none_of(found,
                               [&](const Episode& one) { return one.covers(entry, position); }))
        visit(entry, position);
    });
  }

  void accept(std::vector<Episode> episodes) {
    std::vector<Measure> measures(episodes.begin(), episodes.end());
    for_each_unexplained([&](const Entry& entry, std::int64_t position) {
      for (Measure& measure : measures) measure.add(entry, position);
    });
    for (Measure& measure : measures) measure.close();
    // One fault may raise several alarms. The widest and earliest tells it best.
    std::ranges::sort(episodes, {}, [](const Episode& one) {
      return std::tuple(~one.models.size(), one.first, one.replica);
    });
    for (Episode& episode : episodes) {
      if (!episode.replica && episode.during.share() < kBudgetsOfAFault * budget_) continue;
      if (std::ranges::none_of(found, [&](const Episode& one) { return includes(one, episode); }))
        found.push_back(std::move(episode));
    }
  }

  // By Chernoff's bound, chance does this to less than one model in a million.
  [[nodiscard]] bool is_far_above_the_budget(std::uint64_t flagged, std::uint64_t texts) const {
    const double allowed = std::min(kBudgetsOfAFault * budget_, (1 + budget_) / 2);
    const double share = static_cast<double>(flagged) / static_cast<double>(texts);
    const auto term = [](double seen, double expected) {
      return seen > 0 ? seen * std::log(seen / expected) : 0;
    };
    return share > allowed &&
           static_cast<double>(texts) * (term(share, allowed) + term(1 - share, 1 - allowed)) >=
               std::log(1e6);
  }

  const Timeline& timeline_;
  const FrequentPrompts& prompts_;
  double budget_;
};

}  // namespace

std::vector<Episode> find_episodes(const Timeline& timeline, const Fleet& fleet,
                                   const FrequentPrompts& prompts, double budget) {
  Search search(timeline, prompts, budget);
  search.monitor(pools_of_replicas(fleet));
  std::vector<Pool> models;
  for (const auto& [model, replicas] : fleet)
    if (model != kTooMany) models.push_back({{model}, {}});
  search.monitor(models);
  search.compare_with_the_budget();
  return std::move(search.found);
}

}  // namespace cled::report

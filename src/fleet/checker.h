#pragma once

#include <list>
#include <map>
#include <memory>

#include "fleet/allowance.h"
#include "fleet/survey.h"

namespace cled::serving {

// Decides when a pool's replicas get health checks and probes, and verifies delivered answers.
// Each replica has jobs of its own, so a slow one holds up no other. For one thread.
class Checker {
 public:
  // The dispatcher must outlive it.
  Checker(Dispatcher& dispatcher, const ServedPool& served, judge::Checking checking)
      : dispatcher_(dispatcher),
        settings_(served.settings),
        pool_(served.pool),
        checking_(std::move(checking)) {}

  // After a reload.
  void follow(const PoolSettings& settings);
  // Starts what is due. Call it every few hundredths of a second.
  void tick();

 private:
  struct Schedule {
    std::shared_ptr<Host> host;
    Allowance glances{400};
    std::uint64_t alarms_seen = 0;
    std::size_t turn = 0;
    Time last_health_check{};
    Time next_tick{};
    Time next_probe{};  // Of any kind.
    Time next_examination{};
    Time next_checks{};
    std::map<const Check*, CheckResult> results{};
    Job<> health_check{};
    Job<> probe{};
    Job<> checks{};
  };

  void take_news();
  void start_health_check(Schedule& schedule);
  void start_probe(Schedule& schedule);
  void start_openings();
  Job<> check_health(Schedule& schedule);
  Job<> take_fingerprint(Schedule& schedule);
  Job<> glance(Schedule& schedule, bool is_paid);
  Job<> examine(Host& host);
  Job<bool> is_fit(Schedule& schedule);
  Job<> retest(Schedule& schedule);
  Job<> run_checks(Schedule& schedule, std::vector<const Check*> checks);
  Job<> compare_openings(bool thorough);
  [[nodiscard]] bool can_compare(const Host& host) const;
  [[nodiscard]] std::uint64_t tokens_spent() const;

  Dispatcher& dispatcher_;
  PoolSettings settings_;
  std::shared_ptr<Pool> pool_;
  Health& health_ = pool_->health;
  judge::Checking checking_;
  Hosts hosts_;
  Survey survey_{dispatcher_, health_, settings_, hosts_};
  Time begun_ = dispatcher_.now();
  Allowance replays_{0};
  Time next_replay_{};
  Time next_closer_look_{};
  std::list<Schedule> schedules_;
  Job<> openings_;
  std::list<Job<>> verifications_;
};

// What a reply to GET /v1/models says against a server's being up, or nothing.
std::string_view failure_of_health_check(const Reply& reply);

}  // namespace cled::serving

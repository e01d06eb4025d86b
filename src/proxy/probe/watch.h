#pragma once

#include <atomic>
#include <list>
#include <memory>
#include <mutex>
#include <thread>

#include "proxy/policy/pool.h"
#include "proxy/probe/survey.h"
#include "proxy/telemetry/log.h"
#include "proxy/telemetry/metrics.h"

namespace cled::proxy {

// Decides when a pool's replicas are probed, and does so from a thread of its own.
class Watch {
 public:
  // The references must outlive it.
  Watch(std::shared_ptr<Pool> pool, ProbePlan plan, Checking checking, Trust& trust,
        Metrics& metrics, Log& log);
  ~Watch();  // NOLINT(bugprone-exception-escape): only want of memory could make it throw.

  void follow(ProbePlan plan);

 private:
  using Time = Clock::time_point;

  // When something is next due, with pauses that grow.
  struct Backoff {
    Time due{};
    Clock::duration pause{};

    void wait(Clock::duration least, Clock::duration most) {
      pause = std::clamp(2 * pause, least, most);
      due = Clock::now() + pause;
    }
  };

  struct Patient : Dossier {
    bool is_introduced = false;  // It has been asked for its models.
    bool passed = false;
    std::uint64_t flags_seen = 0;
    std::uint64_t tokens_seen = 0;
    double credit = 0;  // Tokens that its traffic has earned for probes.
    double glance_cost = 40;
    Time next_knock{};
    Time next_glance{};
    Backoff first_print;
    Backoff closer_look;
    Backoff examination;
    Backoff trial;
  };

  void run();
  void take_news();
  void choose_model(Patient& patient);
  void introduce();
  void knock();
  void keep_to_the_timer();
  void try_samples();
  void examine(Patient& patient);
  void try_again(Patient& patient);
  void renew(const Dossiers& some);
  void count_probes();
  [[nodiscard]] bool can_compare(const Patient& patient);
  [[nodiscard]] Dossiers all();

  std::shared_ptr<Pool> pool_;
  Health& health_ = pool_->health;
  ProbePlan plan_;
  Checking checking_;
  Metrics& metrics_;
  Log& log_;
  Prober prober_;
  Survey survey_{health_, prober_};
  std::list<Patient> patients_;
  Time begun_ = Clock::now();
  Time next_tick_{};
  Time next_sample_{};
  double sample_credit_ = 0;
  bool is_reloaded_ = false;

  std::mutex mutex_;
  std::optional<ProbePlan> next_plan_;
  std::atomic<bool> stopping_ = false;
  std::thread thread_;
};

}  // namespace cled::proxy

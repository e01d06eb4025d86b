#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "proxy/policy/health.h"
#include "proxy/policy/settings.h"
#include "proxy/probe/prober.h"
#include "proxy/probe/ruling.h"

namespace cled::proxy {

// How a pool is probed. A reload replaces it.
struct ProbePlan {
  PoolSettings settings;
  std::optional<Baseline> baseline;
  bool sends_probes = true;

  [[nodiscard]] Clock::duration interval() const {
    return sends_probes ? std::chrono::duration_cast<Clock::duration>(settings.probe_interval())
                        : Clock::duration();
  }
  [[nodiscard]] bool is_timed() const { return interval().count() > 0; }
  [[nodiscard]] const Baseline* reference() const { return baseline ? &*baseline : nullptr; }
};

// What probes have shown of one replica.
struct Dossier {
  Health::Status status;
  Target target;
  std::optional<Fingerprint> latest;
  std::optional<Fingerprint> approved;
  int restarts_when_approved = 0;
  std::optional<Ruling::Kind> ruling;
  bool joined_late = false;
  bool is_returning = false;  // It is still marked as down.
  std::size_t turn = 0;       // Among the prompts.
  Prompts telling_samples;    // The prompts whose openings made it sick.

  [[nodiscard]] const Replica& replica() const { return *status.replica; }
  [[nodiscard]] bool can_be_compared() const {
    return replica().is_peer() && (is_returning || !replica().down);
  }
  [[nodiscard]] bool passes() const { return ruling && *ruling <= Ruling::Kind::kExcused; }
};

using Dossiers = std::vector<Dossier*>;

// Compares the replicas of a pool by their probes, and tells Health what it finds. Nothing makes a
// replica sick that has not been seen twice. For one thread.
class Survey {
 public:
  // The references must outlive it.
  Survey(Health& health, Prober& prober) : health_(health), prober_(prober) {}

  // Takes the fingerprints of these anew, and rules on the whole pool.
  void renew(const Dossiers& some, const Dossiers& pool, const ProbePlan& plan);
  // Asks each one prompt. Returns those that should be renewed.
  Dossiers glance_at(const Dossiers& some, const ProbePlan& plan);
  // Whether its probes have moved since it was approved, though too little to accuse it.
  [[nodiscard]] bool has_drifted(const Dossier& dossier) const;
  // Compares the pool on its answers to the first of these real prompts. If that shows anything, or
  // if `thorough` says so, it goes on to plain prompts and to the other real ones.
  void try_samples(const Prompts& samples, bool thorough, const Dossiers& pool,
                   const ProbePlan& plan);
  // Whether the prompts that made it sick still set it apart.
  bool still_differs(Dossier& dossier, const Dossiers& pool, const ProbePlan& plan);

 private:
  void take(const Dossiers& some, const ProbePlan& plan);
  std::map<Dossier*, Ruling> rule(const Dossiers& pool, const ProbePlan& plan);
  // With how far off each is.
  std::map<Dossier*, double> outliers_on(const std::string& sample, const Dossiers& some,
                                         const ProbePlan& plan);

  Health& health_;
  Prober& prober_;
  Method method_ = Method::kLogprobs;
  double limit_ = 0;
};

}  // namespace cled::proxy

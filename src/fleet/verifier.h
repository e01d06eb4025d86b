#pragma once

#include <deque>
#include <mutex>
#include <optional>

#include "audit/audit.h"
#include "fleet/allowance.h"
#include "fleet/health.h"

namespace cled::serving {

// Chooses which of a pool's answers are scored again, and by whom. docs/verify.md has the rules.
// Thread-safe.
class Verifier {
 public:
  // An answer that has been delivered.
  struct Delivered {
    Subject subject;
    ReplicaPtr source;
    Breaks breaks;
    bool was_drawn;  // Otherwise it is in doubt.
  };

  // `health` must outlive it.
  explicit Verifier(Health& health) : health_(health) {}

  // Of the pool's tokens, for answers that have been delivered.
  [[nodiscard]] double share(const PoolSettings& settings) const;
  void earn(double share, std::size_t tokens);
  // Whether this request's answer is to be verified.
  bool draws(double share, const Question& question, Random& chance);
  [[nodiscard]] bool has_room_for_a_doubt() const;

  // It is dropped if too many wait.
  void submit(Delivered answer);
  std::optional<Delivered> take();
  // The references must outlive both jobs.
  Job<> verify(Dispatcher& dispatcher, const PoolSettings& settings, Delivered answer);
  // It accuses only what is settled, and is unchecked if there is no decision.
  Job<Audit> verify(Dispatcher& dispatcher, const PoolSettings& settings, const Subject& subject,
                    ReplicaPtr source, Breaks& breaks, Duration patience, std::size_t& tokens);

 private:
  // So that the first requests pay, as all others do.
  static constexpr double kFirstDebt = 20;
  static constexpr double kMostSaved = 20'000;

  [[nodiscard]] Replicas scorers_for(const ReplicaPtr& source, Dispatcher& dispatcher) const;
  [[nodiscard]] double noise_limit() const;
  void learn(const Audit& audit);

  Health& health_;
  mutable std::mutex mutex_;
  Allowance drawn_{kMostSaved, -kFirstDebt};
  Allowance doubted_{kMostSaved, -kFirstDebt};
  std::size_t closer_looks_ = 0;  // Requests to be drawn, whatever the allowance.
  bool is_repaying_ = false;      // For those.
  std::deque<Delivered> waiting_;
  std::deque<double> moves_;  // The largest in each of the latest answers.
};

}  // namespace cled::serving

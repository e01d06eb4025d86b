#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <set>
#include <string>
#include <string_view>

#include "fleet/replica.h"
#include "fleet/settings.h"
#include "health/monitor.h"

namespace cled::serving {

enum class Condition { kHealthy, kSuspect, kSick, kDown };
inline constexpr std::array<std::string_view, 4> kConditionNames = {"healthy", "suspect", "sick",
                                                                    "down"};

// What makes a replica suspect or sick.
enum class Sign { kAnswers, kProbes, kOpenings, kVerification, kChecks };

// What became of a request's first answer.
struct FirstAnswer {
  enum class Rerun { kNone, kCleanElsewhere, kFlaggedElsewhere };

  bool flagged = false;
  bool strict = false;
  float score = 0;
  Rerun rerun = Rerun::kNone;
  std::uint64_t prompt = 0;  // Hashes.
  std::uint64_t client = 0;
  std::string_view model{};
  std::string_view fixed_output{};  // How it began, if that was its flag.
  std::size_t tokens = 0;           // With the prompt's.
};

// One pool's replicas and the state of each. docs/fleet.md has the rules. Thread-safe.
class Health {
 public:
  // `event` is for the log. It is called under the lock.
  using OnChange =
      std::function<void(const Replica& replica, std::string_view event, std::string_view why)>;

  // Behind a balancer. Further ones are not followed.
  static constexpr std::size_t kMostDiscovered = 512;

  // Being down, or being sick.
  struct Ejection {
    std::string why;
    Time rests_until{};
    Time ended{};
    int relapses = 0;
  };

  struct Traffic {
    std::uint64_t answers = 0;
    std::uint64_t alarms = 0;  // Flags and disputes.
    std::uint64_t tokens = 0;
    std::string model;  // Of its latest flagged answer, or else of its first.
    std::string fixed_output;
  };

  // What cled's own requests have cost and found.
  struct Probing {
    std::uint64_t probes = 0;
    std::uint64_t probe_tokens = 0;
    std::uint64_t scored_tokens = 0;
    std::array<std::uint64_t, 3> verified{};  // Its answers, by Audit::Verdict.
    std::optional<double> distance;           // Of its latest probes from their reference.
    std::string problem;
    bool awaited = false;  // It is not ready until a probe has answered.
  };

  struct Status {
    ReplicaPtr replica;
    Ejection down;
    Ejection sick;
    Sign sick_by = Sign::kAnswers;
    std::array<std::string, 5> suspicions;  // By Sign.
    int restarts = 0;                       // How often it could not be reached at all.
    Traffic traffic;
    Probing probing;

    [[nodiscard]] bool has_bad_answers() const { return !suspicions.front().empty(); }
    [[nodiscard]] Condition condition() const;
    [[nodiscard]] std::string_view why() const;
  };

  Health(double budget, OnChange on_change)
      : monitor_({.budget = budget}), on_change_(std::move(on_change)) {}

  // `members` are those of the settings, with one for each address of a name that stands for many.
  // Replicas that were there before keep their state.
  void set_replicas(const PoolSettings& settings, const std::vector<Upstream>& members, Time now);
  // Those that can be called, in the order given.
  [[nodiscard]] std::shared_ptr<const Replicas> upstreams() const;
  [[nodiscard]] Replicas peers() const;
  // Those that make the pool ready.
  [[nodiscard]] Replicas usable() const;
  [[nodiscard]] std::vector<Status> statuses() const;

  // The one that a balancer calls so, or null if there are too many.
  ReplicaPtr discover(const Replica& balancer, std::string_view name, Time now);
  // Forgets those that the balancer no longer names.
  void forget_silent(Time now);

  // It is down at once if it is `gone`, and otherwise after three failures in a row.
  void note_failure(const Replica& replica, bool gone, std::string_view why, Time now);
  void note_success(const Replica& replica, Time now);
  void note_answer(const Replica& replica, const FirstAnswer& answer, Time now);
  // Whether verification has sided with it, as the writer or the scorer of an answer.
  void note_vote(const Replica& replica, bool in_favour, Time now);
  void note_dispute(const Replica& replica);
  // An empty problem says that a probe has answered.
  void note_probe(const Replica& replica, std::string problem);
  void update(const Replica& replica, const std::function<void(Probing&)>& change);

  // An empty reason ends the suspicion.
  void suspect(const Replica& replica, Sign sign, std::string why);
  void eject(const Replica& replica, Sign sign, std::string why, Time now);
  void restore(const Replica& replica, Time now);

 private:
  struct Rerun {
    std::uint64_t answer;
    std::uint64_t prompt;
    bool cured;
  };

  // All that is forgotten when a replica recovers.
  struct Evidence {
    std::set<std::uint64_t> streak;  // The prompts of its strict flags since an answer was excused.
    int cured_in_a_row = 0;
    std::uint64_t last_excused = 0;  // The answer that was clean, or flagged elsewhere too.
    std::deque<Rerun> reruns;        // The latest, that went elsewhere.
    std::deque<bool> votes;
  };

  struct Record : Status {
    std::size_t slot = 0;  // In the monitor.
    int failures = 0;      // In a row.
    Evidence evidence;
  };

  // Under the lock, unless the replica has been removed.
  void with(const Replica& replica, const std::function<void(Record&)>& work);
  Record& add(ReplicaPtr replica);
  void weigh(Record& record, const FirstAnswer& answer);
  [[nodiscard]] bool reruns_confirm(const Record& record) const;
  void set_suspicion(Record& record, Sign sign, std::string why);
  void sicken(Record& record, Sign sign, std::string why, Time now);
  void take_out(Time now);

  mutable std::mutex mutex_;
  health::Monitor monitor_;
  OnChange on_change_;
  std::vector<Record> records_;
  std::shared_ptr<const Replicas> upstreams_ = std::make_shared<Replicas>();
};

}  // namespace cled::serving

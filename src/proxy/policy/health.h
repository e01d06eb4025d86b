#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <string>
#include <string_view>

#include "health/monitor.h"
#include "proxy/policy/replica.h"

namespace cled::proxy {

enum class Condition { kHealthy, kSuspect, kSick, kDown };
inline constexpr std::array<std::string_view, 4> kConditionNames = {"healthy", "suspect", "sick",
                                                                    "down"};

// What confirmed that a replica is sick, and so what it must pass to recover.
enum class Sickness { kNone, kFingerprint, kSamples, kAnswers, kReruns };

// What became of a first answer.
struct Outcome {
  enum class Rerun { kNone, kCleanElsewhere, kFlaggedElsewhere };

  bool flagged = false;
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
  using Time = Replica::Time;
  // `event` is for the log. It is called under the lock.
  using OnChange =
      std::function<void(const Replica& replica, std::string_view event, std::string_view why)>;

  // Behind a balancer. Further ones are not followed.
  static constexpr std::size_t kMostDiscovered = 512;

  struct Status {
    ReplicaPtr replica;
    Condition condition = Condition::kHealthy;
    std::string why{};
    bool suspect = false;  // By the statistics of its answers.
    Sickness sickness = Sickness::kNone;
    Time recovers_from{};
    Time knock_at{};  // While it is down.
    int relapses = 0;
    int restarts = 0;  // How often it could not be reached at all.
    std::uint64_t flags = 0;
    std::uint64_t tokens = 0;
    std::string model{};  // Of its latest flagged answer, or else of its first.
    std::string fixed_output{};
    std::optional<double> distance{};  // Of its latest probes from their reference.
    std::string probe_problem{};
  };

  Health(double budget, OnChange on_change)
      : monitor_({.budget = budget}), on_change_(std::move(on_change)) {}

  // Replicas that were there before keep their state. With `gated`, one that has been down gets
  // no traffic until note_back() says so.
  void set_replicas(const std::vector<Upstream>& members, const std::vector<Upstream>& fallbacks,
                    bool behind_a_balancer, bool gated);
  // Those that can be called, in the order given.
  [[nodiscard]] std::shared_ptr<const Replicas> upstreams() const;
  // The one that a balancer calls so, or null if there are too many.
  ReplicaPtr discover(const Replica& balancer, std::string_view name, Time now);
  // Forgets those that the balancer no longer names, and returns them.
  Replicas forget_silent(Time now);

  void record(const Replica& replica, const Outcome& outcome, Time now);
  void note_reply(Replica& replica, Time now);
  // `unreachable` takes it down at once, and other failures after three in a row.
  void note_failure(const Replica& replica, bool unreachable, std::string_view problem, Time now);
  void note_back(const Replica& replica, Time now);

  // What probes have found. An empty doubt or problem ends the last one.
  void note_probes(const Replica& replica, std::optional<double> distance, std::string doubt);
  void note_probe_problem(const Replica& replica, std::string problem);
  void condemn(const Replica& replica, Sickness sickness, std::string why, Time now);
  void clear(const Replica& replica, Time now);
  // Where no probe can tell, real requests try a sick replica out.
  void try_by_traffic(const Replica& replica);
  // The one that is due for such a request, or null.
  ReplicaPtr take_trial(Time now);

  [[nodiscard]] std::vector<Status> statuses() const;
  [[nodiscard]] bool has_usable() const;
  // Until a flag, a change, wake() or the deadline.
  void wait(Time deadline);
  void wake();

 private:
  struct Rerun {
    std::int64_t answer;
    std::uint64_t prompt;
    bool cured;
  };

  struct Record : Status {
    std::size_t slot = 0;  // In the monitor.
    std::int64_t answers = 0;
    std::string why_suspect, why_doubted, why_sick, why_down;
    std::deque<Rerun> reruns;       // The latest, that went elsewhere.
    std::int64_t last_excused = 0;  // The answer that was clean, or flagged elsewhere too.
    int cured_since = 0;
    int failures = 0;  // In a row.
    int outages = 0;   // With no reply in between.
    Time recovered{};
    bool by_traffic = false;
    int clean_in_a_row = 0;
    Time next_trial{};
  };

  Record* find(const Replica& replica);
  Record& add(ReplicaPtr replica);
  void observe(Record& record, const Outcome& outcome);
  [[nodiscard]] bool reruns_confirm(const Record& record) const;
  void sicken(Record& record, Sickness sickness, std::string why, Time now);
  void recover(Record& record, Time now);
  void take_out(Time now);
  void announce(const Record& record, std::string_view event, std::string_view why);

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  bool has_news_ = false;
  health::Monitor monitor_;
  OnChange on_change_;
  std::vector<Record> records_;
  std::shared_ptr<const Replicas> upstreams_ = std::make_shared<Replicas>();
  bool gated_ = false;
};

}  // namespace cled::proxy

#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

// A sequential test of whether one replica's answers have become worse than those of its peers or,
// if it has none, than its own past. It knows no clock, so it serves live traffic and logs alike.
namespace cled::health {

struct Observation {
  std::size_t replica = 0;  // Counted from 0.
  bool flagged = false;
  float score = 0;
  // Hashes, or 0 if they are not known. A prompt that is flagged again and again counts once, and
  // one client among several cannot make a replica suspect.
  std::uint64_t prompt = 0;
  std::uint64_t client = 0;
  std::int64_t mark = 0;  // The caller's own, such as a time or a line. A finding hands it back.
};

// As it stood when the replica became suspect.
struct Finding {
  enum class Sign { kFlags, kScores };

  Sign sign;
  float least_score;  // With kScores, the answers that count are those from this score up.
  // The answer at which the change most likely began: its mark, and how many of the replica's
  // answers came before it.
  std::int64_t began_mark;
  std::uint64_t began_after;
  std::int64_t found_mark;
  // Since it began: the answers, those that count against it, and the share that was expected.
  std::uint64_t answers;
  std::uint64_t bad;
  double expected_share;
  bool against_peers;  // Or else against its own past.
};

struct Options {
  // A healthy replica that gets the same kind of traffic as its peers becomes suspect less often
  // than once in so many of its answers. The default suits logs of a million answers.
  double answers_per_false_alarm = 1e8;
  // The share of healthy answers that the detector is set to flag. It matters only at the start.
  double budget = 0.005;
};

// For the replicas of one model. Give it first answers in the order of their time. Not thread-safe.
// Each replica takes up to 150 KB, however many answers there are.
class Monitor {
 public:
  explicit Monitor(Options options = {});
  Monitor(Monitor&&) noexcept;
  Monitor& operator=(Monitor&&) noexcept;
  ~Monitor();

  // Returns whether this answer has made its replica suspect.
  bool observe(const Observation& observation);

  // It stays so until its answers have been ordinary for long enough to cancel the evidence.
  [[nodiscard]] bool suspect(std::size_t replica) const;
  // The latest, which outlasts the suspicion.
  [[nodiscard]] std::optional<Finding> finding(std::size_t replica) const;

  // Drops the evidence, the finding and its past, as after a repair or for another machine.
  void forget(std::size_t replica);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace cled::health

#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "proxy/server/inquiry.h"

namespace cled::proxy {

// Looks for a second reply that is better than the first, at one upstream after another. The first
// stays open meanwhile, so that a search which fails has cost the client only time.
class Rerun {
 public:
  // `first` must outlive it.
  Rerun(Session& session, const Job& job, Attempt& first, Repair repair, const Replicas& upstreams,
        int broken);

  // As those of Attempt.
  bool poll();
  [[nodiscard]] Clock::time_point deadline() const { return deadline_; }

  [[nodiscard]] bool over() const { return over_; }
  // The one to deliver, once it is over. Null if that is the first.
  [[nodiscard]] Attempt* winner() const { return winner_; }
  // The one that counts as the second, if any upstream was asked.
  [[nodiscard]] const Attempt* second() const;
  [[nodiscard]] const std::vector<std::unique_ptr<Inquiry>>& inquiries() const {
    return inquiries_;
  }
  // Whether the first reply was given up to make room on its server.
  [[nodiscard]] bool cancelled_first() const { return cancelled_first_; }

 private:
  enum class Standing { kPending, kGood, kFlagged, kUseless };

  void ask_next();
  Standing standing_of(Inquiry& inquiry, Clock::time_point now);
  bool waits_behind_first(const Inquiry& inquiry, Clock::time_point now);
  bool has_passed(Clock::time_point time, Clock::time_point now);
  void drop(Inquiry& inquiry, Clock::time_point now);
  void take_flagged(Attempt& attempt);
  [[nodiscard]] bool is_better_than_first(const Attempt& flagged) const;
  void end_with(Attempt* winner, Clock::time_point now);

  Session& session_;
  const Job& job_;
  Attempt& first_;
  Repair repair_;
  std::deque<ReplicaPtr> upstreams_;  // Yet to be asked.
  std::vector<std::unique_ptr<Inquiry>> inquiries_;
  std::vector<Inquiry*> pending_;
  // Of silence: before the next upstream is asked as well, and before this one is given up.
  Clock::duration short_patience_;
  Clock::duration long_patience_;
  Clock::time_point deadline_ = Clock::time_point::max();
  Attempt* flagged_ = nullptr;
  Attempt* winner_ = nullptr;
  int broken_;  // Servers that took the request and broke.
  bool cancelled_first_ = false;
  bool over_ = false;
};

}  // namespace cled::proxy

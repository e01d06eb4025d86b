#pragma once

#include <memory>
#include <optional>

#include "judge/hold.h"
#include "proxy/http/call.h"
#include "proxy/http/inflater.h"
#include "proxy/server/job.h"

namespace cled::proxy {

// Counts and logs the failure, and words it for the client.
Problem report_failure(State& state, const Replica& upstream, const RequestIds& ids,
                       const CallFailed& failure);

// Tell the pool whether the upstream is up: from the head of its response, or from having none.
void note_head(Pool& pool, Replica& upstream, const Head& head);
void note_no_head(Pool& pool, const Replica& upstream, const CallFailed& failure);

// The replica behind a balancer that the head names, or else the upstream itself.
ReplicaPtr source_of(const ServedPool& served, const ReplicaPtr& upstream, const Head& head);

// One upstream's reply to a job, judged as it arrives. A failed call becomes problem().
class Attempt {
 public:
  // The call has been started, and its reply will be in `format`.
  Attempt(State& state, const Job& job, ReplicaPtr upstream, std::unique_ptr<Call> call,
          const Format& format, std::unique_ptr<Seam> seam);

  // Reads and judges what has arrived. Returns whether anything had.
  bool poll();
  // What would take long to judge, poll() leaves: for judge(), which any thread may call while
  // nothing else uses the attempt, and then for take_judgement().
  [[nodiscard]] bool awaits_judging() const { return intake_.has_value(); }
  void judge();
  void take_judgement();
  // When to poll again, unless the bell rings first.
  [[nodiscard]] Clock::time_point deadline() const;
  // How many of the reading's frames may go to the client. `can_act` as in Hold::Stakes.
  std::size_t releasable(bool can_act);
  // Drops the connection unless the reply is whole.
  void hang_up();

  [[nodiscard]] const ReplicaPtr& upstream() const { return upstream_; }
  // Who wrote the reply: the upstream, or the replica that it chose.
  [[nodiscard]] const ReplicaPtr& source() const { return source_; }
  // Whether the head is there, with enough of an error's body to tell its kind, or a problem.
  [[nodiscard]] bool answered() const { return answered_; }
  [[nodiscard]] const Head& head() const { return head_; }
  [[nodiscard]] Call& call() { return *call_; }
  [[nodiscard]] const std::optional<Problem>& problem() const { return problem_; }
  // False for an error, or an encoding that cled does not know.
  [[nodiscard]] bool readable() const { return reading_.has_value(); }
  [[nodiscard]] Reading& reading() { return *reading_; }
  [[nodiscard]] const Reading& reading() const { return *reading_; }
  [[nodiscard]] const Answer& answer() const { return reading_->answer(); }
  [[nodiscard]] const Hold& hold() const { return hold_; }
  // Whether it is the rest of another reply.
  [[nodiscard]] bool joins() const { return joins_; }
  [[nodiscard]] bool ended() const { return ended_; }
  [[nodiscard]] bool served() const { return head_.status / 100 == 2; }
  [[nodiscard]] bool failed() const;
  // Whether it failed in a way that is the server's own, after the server had taken the request.
  [[nodiscard]] bool broke_down() const;
  // The gravest, or null.
  [[nodiscard]] const Flag* flag() const;
  [[nodiscard]] bool flagged() const { return flag() != nullptr; }
  // Null if the flag is about no text in particular.
  [[nodiscard]] const Text* flagged_text() const;
  [[nodiscard]] bool is_fixed_output() const { return own_flag_ && readable(); }
  // Whether it is flagged, or was clean to its end.
  [[nodiscard]] bool judged() const;
  [[nodiscard]] bool lost_in_part() const;
  // The model's name as a label.
  [[nodiscard]] const std::string& model() const { return model_; }
  // How long it took to give a stream's first text, or a whole reply; or how long it has taken.
  [[nodiscard]] Clock::duration wait() const { return first_text_.value_or(Clock::now()) - begun_; }
  [[nodiscard]] Clock::duration since_first_text() const { return Clock::now() - begun_ - wait(); }
  // When it began, or last gave an event.
  [[nodiscard]] Clock::time_point last_heard() const { return last_heard_; }

 private:
  // Bytes of the body, on their way through judge().
  struct Intake {
    std::string bytes;
    bool is_last;
    std::size_t events_before;
    std::optional<CallFailed> failure{};
  };

  bool poll_head();
  [[nodiscard]] bool is_heavy(const Intake& intake) const;
  void fail(const CallFailed& failure);
  void note_progress();
  bool poll_body();
  void begin_reading();
  void look_for_fixed_output();
  [[nodiscard]] std::string lane() const { return source_->name + ' ' + model_; }

  State& state_;
  const Job& job_;
  ReplicaPtr upstream_;
  ReplicaPtr source_ = upstream_;
  std::optional<Occupation> occupation_{std::in_place, upstream_};
  std::unique_ptr<Call> call_;
  const Format& format_;
  std::unique_ptr<Seam> seam_;  // Until the reading has it.
  bool joins_;
  Clock::time_point begun_ = Clock::now();
  Clock::time_point last_heard_ = begun_;
  std::optional<Clock::time_point> first_text_;
  Hold hold_;
  Head head_;
  std::string model_;
  std::optional<Problem> problem_;
  std::optional<Inflater> inflater_;
  std::optional<Reading> reading_;
  std::optional<Intake> intake_;
  std::size_t unjudged_bytes_ = 0;  // Since the last event.
  std::optional<Flag> own_flag_;    // For a fixed output, or for what an error says.
  bool answered_ = false;
  bool ended_ = false;
  bool read_all_ = false;
  bool compared_opening_ = false;
  bool compared_whole_ = false;
};

}  // namespace cled::proxy

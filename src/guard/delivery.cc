// The half of Guard that gives the current attempt to the client.
#include <fmt/core.h>

#include "guard/feedback.h"
#include "guard/guard.h"

namespace cled::serving {
namespace {

Problem corruption_of(const Attempt& attempt) {
  return {502, "corrupted_output",
          fmt::format("cled stopped the answer, which looks corrupted ({})", attempt.flag()->kind)};
}

}  // namespace

Marks Guard::marks() const {
  const Attempt& attempt = *current_;
  const auto outcome = [&] {
    if (attempt.failed() && (!attempt.flagged() || attempt.flag()->by_words))
      return Outcome::kUpstreamError;
    if (attempt.flagged())
      return first_->flagged() && second_ != nullptr && second_->flagged() ? Outcome::kFlaggedTwice
                                                                           : Outcome::kFlagged;
    if (request_.unread || (!attempt.judged() && attempt.lost_in_part()))
      return Outcome::kUnchecked;
    if (!attempt.judged() && attempt.answer().bytes() == 0) return Outcome::kPending;
    if (&attempt == first_) return Outcome::kClean;
    return attempt.plan.join ? Outcome::kResumed : Outcome::kCorrected;
  };
  return {outcome(), second_ != nullptr};
}

// A stream with only a lesser flag is delivered, unless its re-run was flagged too.
bool Guard::is_rejected() const {
  if (!context_.settings.rejects_repeats || second_ == nullptr || !current_->flagged())
    return false;
  return second_->flagged() || !request_.question.streamed || current_->flag()->strict;
}

// Only if the operator has asked for that.
bool Guard::must_cut() const {
  return current_->streamed() && current_->flagged() && request_.mode != Mode::kObserve &&
         (current_->answer().runaway() ||
          (context_.settings.rejects_repeats && current_->flag()->strict));
}

void Guard::close_account(Outcome outcome) {
  if (std::exchange(is_accounted_, true)) return;
  const Account account{first_, second_, outcome, no_rerun_because_,
                        request_.mode == Mode::kObserve ? std::nullopt : outlet_.held()};
  note_account(context_, account, attempts_, *current_);
  actions_.emplace_back(account);
}

void Guard::finish(bool is_whole) {
  if (std::exchange(is_finished_, true)) return;
  for (Attempt& attempt : attempts_) attempt.cancel();
  actions_.emplace_back(Finish{is_whole});
}

// While cled holds text back, the client would take the silence for the server's.
void Guard::keep_alive() {
  const Attempt& attempt = *current_;
  if (request_.mode != Mode::kHold || !attempt.streamed() || attempt.reading().gave_up() ||
      (!repair_ && (!attempt.reading().heard() || attempt.reading().held().empty())))
    return;
  if (context_.now() >= outlet_.keep_alive_due()) {
    outlet_.begin(attempt, {Outcome::kPending, second_ != nullptr});
    outlet_.keep_alive();
  }
  deadline_ = std::min(deadline_, outlet_.keep_alive_due());
}

void Guard::deliver() {
  Attempt& attempt = *current_;
  if (repair_) return keep_alive();
  if (!attempt.answered()) return;
  if (best_error_ != nullptr && best_error_ != current_ && !attempt.failed())
    std::exchange(best_error_, nullptr)->cancel();
  const std::optional<Problem> problem =
      attempt.failure ? std::optional(problem_of(*attempt.failure)) : std::nullopt;
  const auto stop_with = [&](const Problem& error, Outcome outcome, std::size_t frames) {
    const Marks last{outcome, second_ != nullptr};
    close_account(outcome);
    if (frames > 0) outlet_.begin(attempt, marks());
    if (!outlet_.respond_with(error, attempt, last)) outlet_.conclude(attempt, frames, error, last);
    finish(true);
  };
  if (!outlet_.begun() && is_rejected())
    return stop_with(corruption_of(attempt), Outcome::kRejected, 0);
  if (!outlet_.begun() && problem && !(attempt.streamed() && attempt.flagged()))
    return stop_with(*problem, marks().outcome, 0);
  if (must_cut()) {
    const judge::Text* text = attempt.flagged_text();
    const std::size_t from =
        attempt.answer().runaway() ? text->bytes - text->bad_bytes() : attempt.flag()->from;
    outlet_.begin(attempt, marks());
    return stop_with(corruption_of(attempt), Outcome::kCut,
                     attempt.reading().frames_before(text, from));
  }

  if (!attempt.readable() || attempt.reading().gave_up() || is_accounted_) {
    // What comes from here on is not judged, so only HTTP can tell the client of a failure.
    close_account(marks().outcome);
    outlet_.begin(attempt, marks());
    attempt.readable() ? outlet_.pass(attempt, attempt.reading().held().size())
                       : outlet_.send(std::exchange(attempt.unread, {}));
    if (attempt.ended()) finish(!problem);
    return;
  }
  const bool can_act =
      context_.settings.rejects_repeats || request_.served->settings.verifies_all ||
      (!has_rerun_ && !request_.question.has_effects && may_be_repaired(context_, attempt));
  const std::size_t frames = attempt.releasable(can_act);
  if (attempt.done()) {
    const Marks last = marks();
    if (problem) return stop_with(*problem, last.outcome, frames);
    outlet_.begin(attempt, last);
    outlet_.conclude(attempt, frames, {}, last);
    close_account(last.outcome);
    if (attempt.ended()) finish(true);
    return;
  }
  if (frames > 0 || (attempt.streamed() && request_.mode == Mode::kObserve)) {
    outlet_.begin(attempt, marks());
    outlet_.pass(attempt, frames);
  }
  if (attempt.streamed() && request_.mode == Mode::kHold && !attempt.answer().concluded())
    deadline_ = std::min(deadline_, attempt.hold_deadline());
  keep_alive();
}

}  // namespace cled::serving

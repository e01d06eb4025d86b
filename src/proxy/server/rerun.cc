#include "proxy/server/rerun.h"

#include <algorithm>

#include "proxy/server/account.h"

namespace cled::proxy {

Rerun::Rerun(Session& session, const Job& job, Attempt& first, Repair repair,
             const Replicas& upstreams, int broken)
    : session_(session),
      job_(job),
      first_(first),
      repair_(std::move(repair)),
      upstreams_(upstreams.begin(), upstreams.end()),
      broken_(broken) {
  constexpr int kShortShare = 8;
  State& state = session.state;
  const Clock::duration usual =
      2 * std::max(first.wait(), job.pool().routing.longest_wait(job.question.streamed));
  const Clock::duration allowed = std::min<Clock::duration>(
      state.settings.rerun_timeout, Clock::duration(state.settings.timeout) / 2);
  short_patience_ = usual + allowed / kShortShare;
  long_patience_ = usual + allowed;
  ask_next();
}

void Rerun::ask_next() {
  inquiries_.push_back(
      std::make_unique<Inquiry>(session_, job_, upstreams_.front(), repair_, first_));
  upstreams_.pop_front();
  pending_.push_back(inquiries_.back().get());
}

bool Rerun::has_passed(Clock::time_point time, Clock::time_point now) {
  if (now < time) deadline_ = std::min(deadline_, time);
  return now >= time;
}

// A server with one slot says nothing to the re-run while it goes on with the first reply.
bool Rerun::waits_behind_first(const Inquiry& inquiry, Clock::time_point now) {
  constexpr std::chrono::seconds kTimeToRefuse{2};
  const Backend backend = first_.upstream()->upstream.backend;
  const bool may_queue =
      backend == Backend::kLlamaCpp || backend == Backend::kOllama || backend == Backend::kGeneric;
  return may_queue && inquiry.upstream() == first_.upstream() && !inquiry.settled() &&
         !first_.ended() && has_passed(inquiry.last_heard() + kTimeToRefuse, now) &&
         first_.last_heard() > now - kTimeToRefuse / 2;
}

Rerun::Standing Rerun::standing_of(Inquiry& inquiry, Clock::time_point now) {
  if (const Text* text = first_.flagged_text();
      text != nullptr && waits_behind_first(inquiry, now)) {
    if (!first_.flag()->strict && !text->in_alarm()) return Standing::kUseless;  // It recovered.
    if (first_.flag()->strict && text->in_alarm()) {
      first_.hang_up();
      cancelled_first_ = true;
    }
  }
  if (inquiry.settled()) {
    Attempt* attempt = inquiry.attempt();
    if (attempt == nullptr) return Standing::kUseless;
    const Reading* reading = attempt->readable() ? &attempt->reading() : nullptr;
    if (attempt->joins() && (reading == nullptr || !reading->streamed() ||
                             reading->seam()->torn() || attempt->lost_in_part())) {
      return Standing::kUseless;
    }
    // An error that says what the flag says is no further failure.
    if (attempt->flagged() && (!attempt->failed() || !attempt->flag()->by_words))
      return Standing::kFlagged;
    // What cled cannot read, or that is no stream, could not follow a stream's start.
    if (attempt->failed() || reading == nullptr ||
        (job_.question.streamed && first_.readable() && first_.reading().streamed() &&
         !reading->streamed())) {
      return Standing::kUseless;
    }
    const bool releases = attempt->releasable(true) > 0;
    if (attempt->ended() || reading->settled() || attempt->hold().opened() ||
        (releases && job_.mode == Mode::kBuffer)) {
      const bool unread = reading->gave_up() || !attempt->answer().recognised();
      return unread ? Standing::kUseless : Standing::kGood;
    }
    deadline_ = std::min(deadline_, attempt->hold().deadline());
  }
  deadline_ = std::min(deadline_, inquiry.deadline());
  return has_passed(inquiry.last_heard() + long_patience_, now) ? Standing::kUseless
                                                                : Standing::kPending;
}

void Rerun::drop(Inquiry& inquiry, Clock::time_point now) {
  State& state = session_.state;
  const Attempt* attempt = inquiry.attempt();
  if (attempt != nullptr && attempt->head().status >= 300) {
    report_refusal(state, job_, *attempt);
  } else if (inquiry.upstream() != first_.upstream() &&
             now >= inquiry.last_heard() + short_patience_) {
    inquiry.upstream()->resting_until = now + std::chrono::minutes(1);
    state.log.warn("upstream_stalled", job_.ids, {{"upstream", inquiry.upstream()->name}});
  }
  inquiry.hang_up();
}

// The paper's rule: a second flag ends the search. But a continuation that goes wrong in another
// way says nothing of the request, so the next upstream may still do better.
void Rerun::take_flagged(Attempt& attempt) {
  const bool alike = first_.flagged() && first_.flag()->kind == attempt.flag()->kind;
  if (alike || !attempt.joins()) upstreams_.clear();
  if (flagged_ == nullptr || alike) flagged_ = &attempt;
}

bool Rerun::is_better_than_first(const Attempt& flagged) const {
  if (cancelled_first_ || first_.failed() || (first_.readable() && first_.answer().runaway()))
    return !flagged.failed() || cancelled_first_;
  if (flagged.failed() || flagged.flag()->strict > first_.flag()->strict) return false;
  // Its words may differ from those that the client has, and the first's cannot.
  return !flagged.joins() || flagged.reading().seam()->join() != Join::kCalls || !first_.ended();
}

void Rerun::end_with(Attempt* winner, Clock::time_point now) {
  over_ = true;
  winner_ = winner;
  for (Inquiry* inquiry : std::exchange(pending_, {})) drop(*inquiry, now);
  for (const auto& inquiry : inquiries_)
    if (inquiry->attempt() != winner) inquiry->hang_up();
  if (winner != nullptr) first_.hang_up();
}

bool Rerun::poll() {
  bool progressed = false;
  deadline_ = Clock::time_point::max();
  const Clock::time_point now = Clock::now();
  for (Inquiry* inquiry : std::vector(pending_)) {
    progressed |= inquiry->poll();
    const Standing standing = standing_of(*inquiry, now);
    if (standing == Standing::kPending) continue;
    progressed = true;
    std::erase(pending_, inquiry);
    if (const Attempt* attempt = inquiry->attempt();
        attempt != nullptr &&
        (attempt->broke_down() ||
         (attempt->problem() && attempt->problem()->code != "upstream_unreachable")) &&
        ++broken_ >= 2)
      upstreams_.clear();
    if (standing == Standing::kUseless) drop(*inquiry, now);
    if (standing == Standing::kFlagged) take_flagged(*inquiry->attempt());
    if (standing == Standing::kGood) {
      end_with(inquiry->attempt(), now);
      return true;
    }
  }
  // A whole reply is silent until its end, so one that is late may still be good.
  const bool all_late = std::ranges::all_of(pending_, [&](const Inquiry* inquiry) {
    return has_passed(inquiry->last_heard() + short_patience_, now);
  });
  if (all_late && !upstreams_.empty()) {
    ask_next();
    return true;
  }
  if (pending_.empty() || (all_late && flagged_ != nullptr && job_.question.streamed)) {
    end_with(flagged_ != nullptr && is_better_than_first(*flagged_) ? flagged_ : nullptr, now);
    return true;
  }
  return progressed;
}

const Attempt* Rerun::second() const {
  if (winner_ != nullptr || flagged_ != nullptr) return winner_ != nullptr ? winner_ : flagged_;
  const Attempt* last = nullptr;
  for (const auto& inquiry : inquiries_)
    if (inquiry->attempt() != nullptr) last = inquiry->attempt();
  return last;
}

}  // namespace cled::proxy

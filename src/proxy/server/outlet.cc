#include "proxy/server/outlet.h"

#include "base/names.h"
#include "base/percent.h"
#include "records/report_json.h"

namespace cled::proxy {

Outlet::Outlet(Session& session, const Job& job)
    : session_(session), job_(job), writer_(job.format.make_writer(job.question)) {}

Head Outlet::marked(Head head, const Attempt& attempt, Result result, bool ran_again) const {
  const bool unchecked = result == Result::kUnchecked || result == Result::kUpstreamError;
  const bool pending = result == Result::kPending;
  std::string_view verdict = records::verdict_name(attempt.flagged());
  if (unchecked || pending) verdict = pending ? "pending" : "unchecked";
  head.set("X-Cled-Verdict", verdict);
  head.set("X-Cled-Attempts", ran_again ? "2" : "1");
  head.set("X-Cled-Outcome", name_in(kResultNames, result));
  head.set("X-Cled-Request-Id", job_.ids.request);
  // A URL would tell clients of the network behind cled.
  if (const std::string& name = attempt.source()->upstream.given_name; !name.empty())
    head.set("X-Cled-Replica", name);
  if (!std::holds_alternative<Threshold>(job_.sensitivity) && !job_.unread)
    head.set("X-Cled-Budget", percent(session_.state.budgets.share_of(job_.sensitivity)));
  return head;
}

void Outlet::begin(Head head, const Attempt& attempt) {
  std::optional<std::uint64_t> length;
  if (attempt.ended() && !attempt.reading().streamed()) length = attempt.reading().held_bytes();
  session_.client.begin(std::move(head), length);
  begun_ = has_head_queued_ = true;
}

void Outlet::pass(Attempt& attempt, std::size_t frames) {
  if (frames == 0) return;
  State& state = session_.state;
  Reading& reading = attempt.reading();
  queued_ += reading.take(frames, *writer_);
  const Progress& taken = reading.taken();
  if (job_.mode != Mode::kObserve &&
      (taken.content.bytes + taken.reasoning.bytes > 0 || taken.past_words) &&
      !std::exchange(has_text_, true)) {
    state.metrics.observe_hold(std::chrono::duration<double>(attempt.since_first_text()).count());
  }
  if (attempt.joins()) {
    if (reading.settled() && !writer_->stored().empty())
      state.resumed_responses.keep(job_.request.root(), writer_->stored(), job_.sender.credentials);
  } else if (!attempt.answer().id.empty() && !std::exchange(noted_home_, true)) {
    job_.pool().routing.note_stored(attempt.upstream(), attempt.answer().id,
                                    job_.sender.credentials);
  }
}

Clock::time_point Outlet::keep_alive_due() const {
  const std::chrono::seconds interval = session_.state.settings.keep_alive;
  return interval.count() > 0 ? last_sent_ + interval : Clock::time_point::max();
}

Task<> Outlet::flush(bool last) {
  has_head_queued_ = false;
  last_sent_ = Clock::now();
  return session_.client.send(std::exchange(queued_, {}), last);
}

}  // namespace cled::proxy

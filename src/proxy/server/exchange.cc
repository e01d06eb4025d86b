#include "proxy/server/exchange.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/asio/post.hpp>
#include <boost/asio/use_awaitable.hpp>

#include "judge/form.h"
#include "proxy/server/other_routes.h"
#include "proxy/server/outlet.h"
#include "proxy/server/relay.h"
#include "proxy/server/request.h"
#include "proxy/server/rerun.h"

namespace cled::proxy {
namespace {

// Of a first reply that is read on while a re-run is sought.
constexpr std::size_t kMaxWaitingBytes = 16 << 20;

// Whether a repair could still take the text's flagged part back, and is worth its cost.
bool calls_for_repair(const Text& text, const Progress& shown) {
  if (!text.flag) return false;
  if (text.place.part == Part::kToolCall || !text.flag->by_words) return true;
  if (text.place.part == Part::kContent) return text.flag->to >= shown.content.bytes;
  // Reasoning can only be begun anew, which a passing oddity in it is not worth.
  return shown.reasoning.bytes == 0 || (text.flag->lasting && shown.content.bytes == 0);
}

class Exchange {
 public:
  Exchange(Session& session, const Job& job)
      : session_(session),
        state_(session.state),
        settings_(state_.settings),
        job_(job),
        outlet_(session, job),
        upstreams_(routing_.for_first_answer(job.question, job.sender, Clock::now())),
        can_continue_(
            std::ranges::any_of(*job.pool().health.upstreams(), [&job](const ReplicaPtr& one) {
              return is_self_hosted(backend_for(one->upstream, job.format));
            })) {}

  Task<> run() {
    state_.rerun_cap.count_request();
    ask_first();
    try {
      for (int busy_turns = 0; !ended_;) {
        // Until a large request has been written, there is no attempt to look at.
        const bool progressed = inquiry_->awaits_writing() || poll();
        while (Inquiry* inquiry = with_heavy_work()) co_await do_heavy_work(*inquiry);
        if (!seeking() && is_error_or_unread()) co_return co_await hand_over();
        if (!seeking() && current().readable()) release();
        const Clock::time_point keep_alive_due = keep_alive();
        if (ended_ || outlet_.has_queued()) {
          co_await outlet_.flush(ended_);
        } else if (!progressed) {
          busy_turns = 0;
          co_await session_.client.wait(std::min(deadline(), keep_alive_due));
        } else if (++busy_turns > kBusyTurns) {
          co_await asio::post(asio::use_awaitable);  // A small body may inflate for a long time.
        }
      }
    } catch (const ClientGone&) {
      close_account(Result::kAbandoned);
      throw;
    }
  }

 private:
  static constexpr int kBusyTurns = 4;

  [[nodiscard]] Attempt& first() const { return *inquiry_->attempt(); }
  [[nodiscard]] bool seeking() const { return rerun_ && !rerun_->over(); }
  [[nodiscard]] const Attempt* second() const { return rerun_ ? rerun_->second() : nullptr; }
  // The one whose reply the client is to get.
  [[nodiscard]] Attempt& current() const {
    return rerun_ && rerun_->winner() != nullptr ? *rerun_->winner() : first();
  }

  void ask_first() {
    inquiry_ = std::make_unique<Inquiry>(session_, job_, upstreams_.front());
    upstreams_.erase(upstreams_.begin());
  }

  bool poll() {
    if (&current() != &first()) return current().poll();
    const bool progressed = !is_full() && inquiry_->poll();
    return act_on_first() || progressed;
  }

  bool act_on_first() {
    bool progressed = inquiry_->settled() && !decided_ && consider_first();
    if (seeking()) progressed |= rerun_->poll();
    return progressed;
  }

  [[nodiscard]] Inquiry* with_heavy_work() const {
    const auto has_work = [](const std::unique_ptr<Inquiry>& one) {
      return one->awaits_writing() ||
             (one->attempt() != nullptr && one->attempt()->awaits_judging());
    };
    if (has_work(inquiry_)) return inquiry_.get();
    if (!rerun_) return nullptr;
    const auto found = std::ranges::find_if(rerun_->inquiries(), has_work);
    return found != rerun_->inquiries().end() ? found->get() : nullptr;
  }

  Task<> do_heavy_work(Inquiry& inquiry) {
    const bool writes = inquiry.awaits_writing();
    const std::function<void()> work = [&] {
      writes ? inquiry.write() : inquiry.attempt()->judge();
    };
    co_await in_background(state_, work);
    writes ? inquiry.take_written() : inquiry.attempt()->take_judgement();
    // Before any of it is released.
    if (!writes && &current() == &first()) act_on_first();
  }

  [[nodiscard]] bool is_full() const {
    return seeking() && first().readable() && first().reading().held_bytes() > kMaxWaitingBytes;
  }

  [[nodiscard]] Clock::time_point deadline() const {
    if (seeking())
      return std::min(rerun_->deadline(), is_full() ? rerun_->deadline() : first().deadline());
    const Attempt& attempt = current();
    return attempt.ended() ? Clock::now() : std::min(attempt.deadline(), attempt.hold().deadline());
  }

  [[nodiscard]] const Flag* alarm() const {
    const Attempt& attempt = first();
    if (!attempt.readable() || !attempt.reading().taken().has_events) return attempt.flag();
    if (attempt.flagged_text() == nullptr)  // A fixed output is wrong from its first word.
      return attempt.reading().taken().content.bytes == 0 ? attempt.flag() : nullptr;
    for (const auto& [place, text] : attempt.answer().texts())
      if (calls_for_repair(text, attempt.reading().taken())) return &*text.flag;
    return nullptr;
  }

  // A gateway's error comes before any check of the key, so it is no ticket to a fallback.
  [[nodiscard]] bool is_unavailable() const {
    return first().head().status / 100 == 5 && first().head().status != 501 &&
           routing_.admits(job_.question, job_.sender, Clock::now());
  }

  // Whether the next upstream is to give the first answer, which this one has failed to give.
  bool fails_over() {
    const Attempt& attempt = first();
    if (!attempt.failed() || attempt.flagged() || outlet_.begun()) return false;
    const Replica& asked = *attempt.upstream();
    const unsigned status = attempt.head().status;
    const std::string_view code = attempt.problem() ? attempt.problem()->code : "";
    const bool was_sent = code != "upstream_unreachable";
    if (code == "shutting_down" || code == "overloaded" || (was_sent && job_.question.has_effects))
      return false;
    // The client did not ask for a fallback or for a sick replica, so no error of theirs is its
    // own.
    const bool was_imposed = asked.role == Replica::Role::kFallback || asked.sick;
    const bool is_gateway_error = status >= 502 && status <= 504;
    if (!was_imposed && status != 0 && !is_gateway_error) return false;
    // A request that brings a server down must not get to them all.
    if (was_sent && !is_gateway_error && status / 100 != 4 && std::exchange(broke_one_, true))
      return false;
    std::erase_if(upstreams_, [&](const ReplicaPtr& next) {
      if (next->down && status != 0) return true;
      if (next->role != Replica::Role::kFallback || asked.role == Replica::Role::kFallback)
        return false;
      return is_gateway_error ||
             !routing_.may_fail_over(*next, job_.question, job_.sender, Clock::now());
    });
    return !upstreams_.empty();
  }

  // Returns whether anything has been asked anew.
  bool consider_first() {
    Attempt& attempt = first();
    if (!upstreams_.empty() && fails_over()) {
      if (attempt.head().status >= 300) report_refusal(state_, job_, attempt);
      ask_first();
      return true;
    }
    const Flag* flag = alarm();
    if (flag == nullptr && !attempt.broke_down() && !is_unavailable()) return false;
    decided_ = true;
    if (job_.mode == Mode::kObserve || job_.question.has_effects) return false;
    if (flag != nullptr && attempt.readable() && attempt.reading().taken().has_events &&
        (flag->kind == kLeakedCall || attempt.answer().has_calls())) {
      // The words before a call are not written again, so the client needs them all.
      const Text* content = attempt.answer().text(Part::kContent);
      const bool in_content = content != nullptr && content->flag && &*content->flag == flag;
      if (flag->kind == kLeakedCall || !in_content || !flag->by_words)
        outlet_.pass(attempt,
                     attempt.reading().frames_before(in_content ? content : nullptr, flag->from));
    }
    return seek_repair(flag);
  }

  bool seek_repair(const Flag* flag) {
    Attempt& attempt = first();
    const auto backend_at = [this](const ReplicaPtr& one) {
      return backend_for(one->upstream, job_.format);
    };
    Repair repair(job_.format, job_.question, attempt.readable() ? &attempt.reading() : nullptr,
                  flag, backend_at(attempt.upstream()));
    Replicas upstreams = routing_.for_rerun(job_.question, attempt.upstream(), Clock::now());
    // After a mere error, the client's own retry does as much for the same server.
    std::erase_if(upstreams, [&](const ReplicaPtr& upstream) {
      const bool is_unauthorised =
          !attempt.served() && upstream->role == Replica::Role::kFallback &&
          !routing_.may_fail_over(*upstream, job_.question, job_.sender, Clock::now());
      return is_unauthorised || (flag == nullptr && upstream == attempt.source()) ||
             !repair.is_possible_at(backend_at(upstream));
    });
    if (upstreams.empty()) return false;
    is_capped_ = !state_.rerun_cap.take(job_.sender.owner, job_.sender.user, Clock::now());
    if (is_capped_) return false;
    if (flag != nullptr) state_.bypass.renew_salt(job_.question, job_.sender.credentials);
    if (broke_one_ && attempt.broke_down()) return false;
    rerun_.emplace(session_, job_, attempt, std::move(repair), upstreams,
                   broke_one_ || attempt.broke_down() ? 1 : 0);
    return true;
  }

  // So far.
  [[nodiscard]] Result result() const {
    const Attempt& attempt = current();
    const bool twice = first().flagged() && second() != nullptr && second()->flagged();
    if (attempt.failed() && (!attempt.flagged() || attempt.flag()->by_words))
      return Result::kUpstreamError;
    if (attempt.flagged()) return twice ? Result::kFlaggedTwice : Result::kFlagged;
    if (job_.unread || (!attempt.judged() && attempt.lost_in_part())) return Result::kUnchecked;
    if (&attempt == &first()) return Result::kClean;
    return attempt.joins() ? Result::kResumed : Result::kCorrected;
  }

  void close_account(Result outcome) {
    if (std::exchange(accounted_, true)) return;
    std::string_view reason = is_capped_ ? "rate_cap" : "released";
    if (job_.question.has_effects) reason = "effects";
    if (job_.mode == Mode::kObserve) reason = "observing";
    settle(state_, {job_, first(), second(), outcome, reason});
  }

  [[nodiscard]] Head marked(const Head& head, Result outcome) const {
    return outlet_.marked(head, current(), outcome, second() != nullptr);
  }

  [[nodiscard]] Problem corruption() const {
    return {
        502, "corrupted_output",
        fmt::format("cled stopped the answer, which looks corrupted ({})", current().flag()->kind)};
  }

  // A stream with only a lesser flag is delivered, unless its re-run was flagged too.
  [[nodiscard]] bool is_rejected() const {
    const Attempt& attempt = current();
    if (!settings_.rejects_repeats || second() == nullptr || !attempt.flagged()) return false;
    return second()->flagged() || !job_.question.streamed || attempt.flag()->strict;
  }

  // Whether the client gets something other than a reply that cled has read.
  [[nodiscard]] bool is_error_or_unread() const {
    const Attempt& attempt = current();
    if (outlet_.begun() || !inquiry_->settled()) return false;
    return !attempt.readable() || (attempt.problem() && !attempt.flagged()) || is_rejected();
  }

  Task<> hand_over() {
    Attempt& attempt = current();
    const Result outcome = is_rejected() ? Result::kRejected : result();
    close_account(outcome);
    if (outcome != Result::kRejected && !attempt.problem())
      return relay_response(session_, *attempt.source(), attempt.call(),
                            marked(attempt.head(), outcome));
    attempt.hang_up();
    Head head = marked({}, outcome);
    // The client's own two retries would make six generations of two.
    if (second() != nullptr) head.set("X-Should-Retry", "false");
    return respond_with(session_.client,
                        outcome == Result::kRejected ? corruption() : *attempt.problem(), head);
  }

  [[nodiscard]] bool must_cut() const {
    const Attempt& attempt = current();
    if (!attempt.reading().streamed() || job_.mode == Mode::kObserve || !attempt.flagged())
      return false;
    return attempt.answer().runaway() || (settings_.rejects_repeats && attempt.flag()->strict) ||
           (&attempt == &first() && rerun_ && rerun_->cancelled_first());
  }

  // Whether holding text back could still spare the client something.
  [[nodiscard]] bool can_act() const {
    if (settings_.rejects_repeats) return true;
    const Progress& shown = current().reading().taken();
    return !decided_ && !job_.question.has_effects &&
           (!shown.has_events ||
            may_repair_after(shown.content.bytes, job_.question, can_continue_));
  }

  void begin(Result outcome) {
    if (!outlet_.begun()) outlet_.begin(marked(current().head(), outcome), current());
  }

  void cut() {
    Attempt& attempt = current();
    const Text* text = attempt.flagged_text();
    std::size_t from = attempt.flag()->from;
    if (attempt.answer().runaway()) from = text->bytes - text->bad_bytes();
    attempt.hang_up();
    close_account(Result::kCut);
    begin(result());
    outlet_.pass(attempt, attempt.reading().frames_before(text, from));
    outlet_.fail(corruption());
    ended_ = true;
  }

  // Queues what may go to the client.
  void release() {
    if (must_cut()) return cut();
    Attempt& attempt = current();
    const Reading& reading = attempt.reading();
    const std::size_t frames = attempt.releasable(can_act());
    ended_ = attempt.ended();
    if (frames == 0 && !ended_ && (job_.mode != Mode::kObserve || !reading.streamed())) return;
    const bool has_verdict = attempt.judged() || attempt.answer().bytes() > 0 || attempt.failed() ||
                             attempt.lost_in_part();
    begin(has_verdict ? result() : Result::kPending);
    if (ended_ || reading.settled()) close_account(result());
    // Mid-frame, only HTTP can tell the client.
    if (attempt.problem() && reading.gave_up()) throw ClientGone();
    outlet_.pass(attempt, frames);
    if (attempt.problem()) outlet_.fail(*attempt.problem());
  }

  // While cled holds text back, the client would take the silence for the server's. Returns when
  // the next one is due.
  Clock::time_point keep_alive() {
    const Attempt& attempt = current();
    const bool holds =
        !ended_ && !outlet_.has_queued() && job_.mode == Mode::kHold && attempt.readable() &&
        attempt.reading().streamed() && !attempt.reading().gave_up() &&
        (seeking() || (attempt.reading().heard() && !attempt.reading().held().empty()));
    if (!holds) return Clock::time_point::max();
    if (Clock::now() >= outlet_.keep_alive_due()) {
      begin(Result::kPending);
      outlet_.keep_alive();
    }
    return outlet_.keep_alive_due();
  }

  Session& session_;
  State& state_;
  const Settings& settings_;
  const Job& job_;
  Routing& routing_ = job_.pool().routing;
  Outlet outlet_;
  Replicas upstreams_;  // Yet to be asked for a first answer.
  bool can_continue_;
  std::unique_ptr<Inquiry> inquiry_;
  std::optional<Rerun> rerun_;
  bool decided_ = false;  // On the one re-run that a request may have.
  bool broke_one_ = false;
  bool is_capped_ = false;
  bool accounted_ = false;
  bool ended_ = false;
};

std::optional<records::JsonDocument> request_of(Session& session, const Format& format) {
  std::optional<records::JsonDocument> request = json_body_of(session);
  if (&format != &kResponses || !request) return request;
  Incoming& incoming = session.client.request();
  std::optional<std::string> longer =
      session.state.resumed_responses.written_out(*request, credentials_of(incoming.head));
  if (!longer) return request;
  incoming.body = std::move(*longer);
  incoming.length = incoming.body.size();
  return json_body_of(session);
}

}  // namespace

Task<> guard_request(Session& session, const Format& format) {
  std::optional<records::JsonDocument> request;
  std::optional<Job> job;
  const std::function<void()> read = [&] {
    if (auto document = request_of(session, format)) request.emplace(std::move(*document));
    if (auto made = request ? job_for(session, format, *request) : std::nullopt)
      job.emplace(std::move(*made));
  };
  if (session.client.request().body.size() > 4 * kHeavyBytes) {
    co_await in_background(session.state, read);
  } else {
    read();
  }
  if (job) {
    co_await require_key_for_stored(session, job->question.continues);
    Exchange exchange(session, *job);
    co_await exchange.run();
  } else {
    co_await relay_other_route(session);
  }
}

}  // namespace cled::proxy

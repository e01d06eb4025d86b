#include "proxy/server/exchange.h"

#include <fmt/core.h>

#include <random>

#include "base/names.h"
#include "base/percent.h"
#include "proxy/server/account.h"
#include "proxy/server/relay.h"
#include "proxy/server/request.h"
#include "proxy/telemetry/record_file.h"
#include "records/json_fields.h"
#include "records/report_json.h"

namespace cled::proxy {
namespace {

// The hold's clock starts with the first text. These bound a stream that sends none.
constexpr std::chrono::seconds kHoldWithoutText{15};
constexpr std::size_t kMaxHeldBytes = 1 << 20;

class Exchange {
 public:
  Exchange(Session& session, const Job& job, const records::JsonDocument& request)
      : session_(session),
        state_(session.state),
        settings_(state_.settings),
        client_(session.client),
        job_(job),
        request_(request),
        credentials_(credentials_of(client_.request().head)) {}

  Task<> run() {
    state_.rerun_cap.count_request();
    try {
      co_await ask(first_);
      if (decide_on_rerun()) {
        first_->hang_up();
        state_.bypass.renew_salt(job_.question, credentials_);
        co_await ask(second_);
      }
      // A flagged answer that is whole is still better than an error.
      const bool keeps_first = !second_ || (second_->failed() && first_->ended() &&
                                            !first_->failed() && !settings_.rejects_repeats);
      co_await deliver(keeps_first ? *first_ : *second_);
    } catch (const ClientGone&) {
      close_account(Result::kAbandoned);
      throw;
    }
  }

 private:
  [[nodiscard]] std::string admission() const {
    return digest_of({credentials_, job_.question.model});
  }

  std::vector<std::size_t> candidates(bool is_rerun) {
    const Question& question = job_.question;
    if (state_.names.size() == 1) return {0};
    if (!question.continues.empty())
      return {state_.response_homes.find(digest_of({question.continues})).value_or(0)};
    if (is_rerun) return state_.health.for_rerun(first_->upstream());
    if (question.has_effects || !state_.admitted.find(admission())) return {0};
    return state_.health.for_first_answer(Clock::now());
  }

  Task<> send(std::optional<Attempt>& attempt, std::size_t index,
              std::vector<records::JsonMember> changes) {
    const Upstream& upstream = settings_.upstreams[index];
    if (!upstream.model.empty()) changes.push_back({"model", records::json_string(upstream.model)});
    const std::string changed = changes.empty() ? std::string() : request_.with(changes);
    const std::string& body = changes.empty() ? client_.request().body : changed;
    Head head = upstream.address(client_.request().head);
    head.set("Content-Length", std::to_string(body.size()));
    head.set("Accept-Encoding", "identity");
    if (&attempt == &second_) head.erase("Idempotency-Key");  // It would replay the first answer.
    attempt.emplace(state_, job_, index,
                    std::make_unique<Call>(client_, session_.pools[index], settings_.timeout));
    co_await attempt->ask(head, body);
  }

  // Leaves the first candidate's reply that holds an answer, or else the last one's failure.
  Task<> ask(std::optional<Attempt>& attempt) {
    const bool is_rerun = &attempt == &second_;
    const std::vector<std::size_t> upstreams = candidates(is_rerun);
    for (const std::size_t index : upstreams) {
      auto fields = state_.bypass.fields(settings_.upstreams[index].backend, job_.question,
                                         credentials_, is_rerun);
      const bool bypasses = is_rerun && !fields.empty();
      co_await send(attempt, index, std::move(fields));
      // Older servers and models refuse the field.
      if (bypasses && (attempt->head().status == 400 || attempt->head().status == 422)) {
        std::vector<records::JsonMember> none;
        co_await send(attempt, index, std::move(none));
      }
      if (index == 0 && attempt->served() && state_.names.size() > 1)
        state_.admitted.put(admission(), true);
      if (attempt->readable()) co_await hold(*attempt);
      if (!attempt->failed() || attempt->flagged()) break;
      if (attempt->head().status >= 300 && (is_rerun || index != 0)) {
        state_.log.warn("upstream_refused",
                        {{"upstream", state_.names[index]},
                         {"status", static_cast<double>(attempt->head().status)}});
      }
    }
  }

  // Reads until the reply is flagged, or may go to the client.
  Task<> hold(Attempt& attempt) {
    const Reading& reading = attempt.reading();
    const bool whole = !reading.streamed() || settings_.mode == Mode::kBuffer;
    if (!whole && settings_.mode == Mode::kObserve) co_return;
    const std::size_t enough = settings_.hold_bytes * job_.question.choices();
    Clock::time_point deadline = whole ? Clock::time_point::max() : Clock::now() + kHoldWithoutText;
    std::optional<Clock::time_point> first_text;
    while (!attempt.ended() && !reading.gave_up()) {
      if (reading.streamed()) {
        if (attempt.flagged() || reading.settled() || Clock::now() >= deadline) break;
        if (reading.ready_bytes() > (whole ? kMaxReplyBytes : kMaxHeldBytes)) break;
        if (!whole && attempt.answer().bytes() >= enough) break;
      }
      co_await attempt.advance(deadline);
      if (reading.streamed() && !first_text && attempt.answer().bytes() > 0) {
        first_text = Clock::now();
        if (!whole) deadline = *first_text + settings_.hold_time;
      }
    }
    if (first_text)
      state_.metrics.observe_hold(
          std::chrono::duration<double>(Clock::now() - *first_text).count());
  }

  bool decide_on_rerun() {
    if (settings_.mode == Mode::kObserve) {
      no_rerun_because_ = "observing";
    } else if (!first_->flagged()) {
      no_rerun_because_ = "released";
    } else if (job_.question.has_effects) {
      no_rerun_because_ = "effects";
    } else if (!state_.rerun_cap.take(Clock::now())) {
      no_rerun_because_ = "rate_cap";
    }
    return no_rerun_because_.empty();
  }

  [[nodiscard]] bool is_second(const Attempt& attempt) const { return &attempt != &*first_; }

  // So far.
  [[nodiscard]] Result result_of(const Attempt& attempt) const {
    if (attempt.failed()) return Result::kUpstreamError;
    if (attempt.flagged()) return is_second(attempt) ? Result::kFlaggedTwice : Result::kFlagged;
    if (!attempt.judged() && attempt.lost_in_part()) return Result::kUnchecked;
    return is_second(attempt) ? Result::kCorrected : Result::kClean;
  }

  void close_account(Result result) {
    if (std::exchange(settled_, true) || !first_) return;
    settle(state_, {job_, *first_, second_ ? &*second_ : nullptr, result, no_rerun_because_});
  }

  [[nodiscard]] Head marked(Head head, const Attempt& attempt, Result result) const {
    const bool unchecked = result == Result::kUnchecked || result == Result::kUpstreamError;
    const bool pending = !unchecked && !attempt.judged() && attempt.answer().bytes() == 0;
    std::string_view verdict = records::verdict_name(attempt.flagged());
    if (unchecked || pending) verdict = pending ? "pending" : "unchecked";
    head.set("X-Cled-Verdict", verdict);
    head.set("X-Cled-Attempts", second_ ? "2" : "1");
    head.set("X-Cled-Outcome", pending ? verdict : name_in(kResultNames, result));
    if (!std::holds_alternative<Threshold>(job_.sensitivity))
      head.set("X-Cled-Budget", percent(state_.budgets.share_of(job_.sensitivity)));
    return head;
  }

  Task<> fail(const Attempt& attempt, const Problem& problem, Result result) {
    Head head = marked({}, attempt, result);
    // The client's own two retries would make six generations of two.
    if (second_) head.set("X-Should-Retry", "false");
    close_account(result);
    return respond_with(client_, problem, head);
  }

  [[nodiscard]] static Problem corruption_in(const Attempt& attempt) {
    return {502, "corrupted_output",
            fmt::format("cled stopped the answer, which looks corrupted ({})", flag_kind(attempt))};
  }

  Task<> deliver(Attempt& attempt) {
    if (attempt.problem()) return fail(attempt, *attempt.problem(), Result::kUpstreamError);
    if (is_second(attempt) && attempt.flagged() && settings_.rejects_repeats) {
      attempt.hang_up();
      return fail(attempt, corruption_in(attempt), Result::kRejected);
    }
    Head head = marked(attempt.head(), attempt, result_of(attempt));
    if (attempt.readable()) return release(attempt, std::move(head));
    close_account(result_of(attempt));
    return relay_response(session_, attempt.upstream(), attempt.call(), std::move(head));
  }

  Task<> release(Attempt& attempt, Head head) {
    Reading& reading = attempt.reading();
    const bool may_cut = settings_.mode != Mode::kObserve && !reading.settled() &&
                         (!is_second(attempt) || settings_.rejects_repeats);
    std::optional<std::uint64_t> length;
    if (attempt.ended() && !reading.streamed()) length = reading.ready_bytes();
    client_.begin(std::move(head), length);
    for (bool last = false; !last;) {
      last = attempt.ended();
      std::string bytes;
      if (may_cut && attempt.answer().strict()) {
        attempt.hang_up();
        close_account(Result::kCut);
        bytes = reading.take_until_alarm(corruption_in(attempt));
        last = true;
      } else {
        if (last || reading.settled()) close_account(result_of(attempt));
        if (attempt.problem() && reading.gave_up()) break;  // Mid-frame, so only HTTP can tell.
        bytes = attempt.problem() ? reading.take_and_fail(*attempt.problem()) : reading.take();
      }
      if (attempt.upstream() != 0 && !attempt.answer().id.empty() && !std::exchange(homed_, true))
        state_.response_homes.put(digest_of({attempt.answer().id}), attempt.upstream());
      co_await client_.send(std::move(bytes), last);
      if (!last) co_await attempt.advance(Clock::time_point::max());
    }
  }

  Session& session_;
  State& state_;
  const Settings& settings_;
  Client& client_;
  const Job& job_;
  const records::JsonDocument& request_;
  std::string credentials_;
  std::optional<Attempt> first_;
  std::optional<Attempt> second_;
  std::string_view no_rerun_because_;
  bool settled_ = false;
  bool homed_ = false;
};

std::optional<Job> job_for(const Session& session, const Format& format, Json request) {
  if (!request.is_object()) return std::nullopt;
  Question question = format.read_request(request);
  if (question.wants_no_answer) return std::nullopt;
  const State& state = session.state;
  thread_local std::mt19937 chance(std::random_device{}());
  const bool sampled =
      state.sample && std::bernoulli_distribution(state.settings.sample_share)(chance);
  const Sensitivity sensitivity = sensitivity_of(session, question.model);
  Checking checking{state.detector, state.budgets.of_each_choice(sensitivity, question.choices()),
                    sampled || state.pairs ? kRecordedBytes : FixedOutputs::kComparedBytes};
  return Job{format, std::move(question), sensitivity, std::move(checking), sampled};
}

}  // namespace

Task<> guard_request(Session& session, const Format& format) {
  const std::optional<records::JsonDocument> request = json_body_of(session);
  const std::optional<Job> job = job_for(session, format, request ? request->root() : Json());
  if (job) {
    Exchange exchange(session, *job, *request);
    co_await exchange.run();
  } else {
    Head marks;
    marks.set("X-Cled-Verdict", "unchecked");
    marks.set("X-Cled-Attempts", "1");
    marks.set("X-Cled-Outcome", "unchecked");
    co_await relay_request(session, marks);
  }
}

}  // namespace cled::proxy

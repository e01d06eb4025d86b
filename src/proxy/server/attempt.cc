#include "proxy/server/attempt.h"

#include <boost/asio/post.hpp>
#include <boost/asio/use_awaitable.hpp>

namespace cled::proxy {

Problem report_failure(State& state, std::size_t upstream, const CallFailed& failure) {
  const std::string message = std::string("the upstream failed: ") + failure.what();
  Problem problem{502, "upstream_broken", message};
  if (failure.cause == CallFailed::Cause::kUnreachable) problem.code = "upstream_unreachable";
  if (failure.cause == CallFailed::Cause::kTimeout) problem = {504, "upstream_timeout", message};
  if (failure.cause == CallFailed::Cause::kShutdown) return {503, "shutting_down", failure.what()};
  const std::string& name = state.names[upstream];
  state.metrics.add(Count::kUpstreamErrors,
                    {{"upstream", name}, {"cause", std::string(problem.code)}});
  state.log.warn(problem.code, {{"upstream", name}, {"problem", failure.what()}});
  return problem;
}

Task<> Attempt::ask(const Head& head, const std::string& body) {
  model_ = state_.metrics.model_label(job_.question.model, false);
  try {
    co_await call_->ask(head, body, !job_.question.has_effects);
  } catch (const CallFailed& failure) {
    problem_ = report_failure(state_, upstream_, failure);
    co_return;
  }
  head_ = call_->response().head.forwarded();
  if (head_.status != 200) co_return;
  model_ = state_.metrics.model_label(job_.question.model, true);

  const std::string_view encoding = head_.get("Content-Encoding");
  if (Inflater::undoes(encoding)) {
    inflater_.emplace();
    head_.erase("Content-Encoding");
  } else if (!encoding.empty() && encoding != "identity") {
    co_return;
  }
  const std::string_view type = head_.get("Content-Type");
  const bool streamed =
      job_.format.framing == Framing::kLines
          ? job_.question.streamed
          : mentions(type, "event-stream") || (job_.question.streamed && !mentions(type, "json"));
  reading_.emplace(job_.format, job_.question, job_.checking, streamed);
}

Task<> Attempt::advance(Clock::time_point deadline) {
  std::string& arrived = call_->response().body;
  try {
    std::string bytes = inflater_ ? inflater_->next(arrived) : std::exchange(arrived, {});
    if (!bytes.empty()) {
      reading_->feed(bytes);
      // A small body may inflate for a long time.
      if (inflater_) co_await asio::post(asio::use_awaitable);
    } else if (!call_->done()) {
      co_await call_->read_body(deadline);
    }
    if (call_->done() && arrived.empty() && (!inflater_ || bytes.empty())) {
      reading_->finish();
      if (reading_->streamed() && !reading_->settled() && answer().recognised())
        throw CallFailed(CallFailed::Cause::kBroken, "its stream ended before the answer did");
      ended_ = true;
    }
  } catch (const Error& error) {
    ended_ = true;
    const auto* failure = dynamic_cast<const CallFailed*>(&error);
    // After its last event, a stream may end in any way.
    if (reading_->gave_up() || !reading_->settled()) {
      problem_ = report_failure(
          state_, upstream_,
          failure != nullptr ? *failure : CallFailed(CallFailed::Cause::kBroken, error.what()));
    }
  }
  look_for_fixed_output();
}

void Attempt::look_for_fixed_output() {
  const Answer::Text* content = answer().plain_content();
  if (content == nullptr || is_fixed_output_ || compared_whole_) return;
  const bool whole = answer().concluded() || content->bytes >= FixedOutputs::kComparedBytes;
  if (!whole && (compared_opening_ || content->bytes < FixedOutputs::kOpeningBytes)) return;
  (whole ? compared_whole_ : compared_opening_) = true;
  const Question& question = job_.question;
  is_fixed_output_ = state_.fixed_outputs.is_fixed({state_.names[upstream_] + ' ' + model_,
                                                    question.prompts.front(), question.last_turn,
                                                    content->kept, whole});
}

bool Attempt::failed() const {
  return problem_ || !served() || (readable() && answer().upstream_failed);
}

bool Attempt::flagged() const { return readable() && (is_fixed_output_ || answer().flagged()); }

bool Attempt::judged() const {
  return flagged() || (readable() && answer().concluded() && answer().recognised());
}

bool Attempt::lost_in_part() const {
  if (!readable()) return !failed();
  return reading_->gave_up() || answer().lost_events || (ended_ && !failed() && !judged());
}

}  // namespace cled::proxy

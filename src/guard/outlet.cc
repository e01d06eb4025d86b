#include "guard/outlet.h"

#include "base/names.h"

namespace cled::serving {
namespace {

std::string_view verdict_on(const Attempt& attempt, Outcome outcome) {
  if (outcome == Outcome::kPending) return "pending";
  if (outcome == Outcome::kUnchecked || outcome == Outcome::kUpstreamError) return "unchecked";
  return attempt.flagged() ? "corrupted" : "clean";
}

std::string_view verification_of(const Attempt& attempt) {
  return attempt.audit ? name_in(Audit::kVerdictNames, attempt.audit->verdict) : "";
}

}  // namespace

void Outlet::start(Head head, std::optional<std::uint64_t> length, const Attempt& attempt,
                   Marks marks) {
  head.set("X-Cled-Verdict", verdict_on(attempt, marks.outcome));
  head.set("X-Cled-Attempts", marks.ran_again ? "2" : "1");
  head.set("X-Cled-Outcome", name_in(kOutcomeNames, marks.outcome));
  if (attempt.audit) head.set("X-Cled-Verification", verification_of(attempt));
  // A URL would tell clients of the network behind cled.
  if (const std::string& name = attempt.source->upstream.given_name; !name.empty())
    head.set("X-Cled-Replica", name);
  actions_.emplace_back(Respond{std::move(head), length});
  last_sent_ = context_.now();
  begun_ = true;
}

void Outlet::begin(const Attempt& attempt, Marks marks) {
  if (begun_) return;
  std::optional<std::uint64_t> length;
  if (!attempt.readable()) length = records::count_in(attempt.head.get("Content-Length"));
  if (attempt.ended() && !attempt.streamed() && !attempt.failure) length = attempt.held_bytes();
  start(attempt.head, length, attempt, marks);
}

bool Outlet::respond_with(const Problem& problem, const Attempt& attempt, Marks marks) {
  if (begun_) return false;
  Head head = response_head(problem.status, "application/json");
  // The client's own two retries would make six generations of two.
  if (marks.ran_again) head.set("X-Should-Retry", "false");
  std::string body = context_.request.format.error_body(problem);
  start(std::move(head), body.size(), attempt, marks);
  send(std::move(body));
  return true;
}

void Outlet::send(std::string bytes) {
  if (bytes.empty()) return;
  actions_.emplace_back(Send{std::move(bytes)});
  last_sent_ = context_.now();
}

std::string Outlet::take(Attempt& attempt, std::size_t frames) {
  if (frames == 0) return {};
  std::string bytes = attempt.reading().take(frames, *writer_);
  const judge::Progress& taken = attempt.reading().taken();
  if (!held_ && (taken.content.bytes + taken.reasoning.bytes > 0 || taken.past_words))
    held_ = context_.now() - attempt.first_text.value_or(context_.now());
  if (!attempt.plan.join && !attempt.answer().id.empty() && !std::exchange(noted_keeper_, true))
    context_.pool().routing.note_stored(*attempt.upstream, attempt.answer().id,
                                        context_.request.sender.credentials, context_.now());
  return bytes;
}

void Outlet::pass(Attempt& attempt, std::size_t frames) { send(take(attempt, frames)); }

void Outlet::conclude(Attempt& attempt, std::size_t frames, const std::optional<Problem>& problem,
                      Marks marks) {
  std::string bytes = take(attempt, frames);
  if (problem) bytes += writer_->error(*problem);
  if (attempt.streamed() && context_.request.mode != Mode::kObserve) {
    const auto unless_empty = [](std::string_view text) {
      return text.empty() ? "" : json_string(text);
    };
    const std::string& model = attempt.answer().model;
    add_to_last_event(
        bytes, context_.request.format.framing, "cled",
        json_object(
            {{"verdict", json_string(verdict_on(attempt, marks.outcome))},
             {"outcome", json_string(name_in(kOutcomeNames, marks.outcome))},
             {"attempts", marks.ran_again ? "2" : "1"},
             {"replica", unless_empty(attempt.source->upstream.given_name)},
             {"model", unless_empty(model.empty() ? attempt.upstream->upstream.model : model)},
             {"verification", unless_empty(verification_of(attempt))}}));
  }
  send(std::move(bytes));
}

Time Outlet::keep_alive_due() const {
  const std::chrono::seconds interval = context_.settings.keep_alive;
  return interval.count() > 0 ? last_sent_ + interval : Time::max();
}

}  // namespace cled::serving

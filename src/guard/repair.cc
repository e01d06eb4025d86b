#include "guard/repair.h"

#include <algorithm>

#include "base/names.h"
#include "judge/form.h"

namespace cled::serving {
namespace {

// A sampled answer may begin with the same few words again, but hardly with more.
constexpr std::size_t kRepeatableBytes = 256;

bool is_repeatable(std::size_t content_bytes, const Question& question) {
  return (question.greedy || content_bytes <= kRepeatableBytes) && !question.echoes;
}

bool is_a_loop(std::string_view kind) {
  return kind == "repetition" || kind == "white_space" ||
         kind == name_in(kComplaintNames, Complaint::kRepetition) ||
         kind == name_in(kComplaintNames, Complaint::kUnfinished);
}

bool is_sealed(const Context& context, const Attempt& attempt) {
  const ClientRequest& request = context.request;
  const judge::Answer& answer = attempt.answer();
  const judge::Progress& shown = attempt.reading().taken();
  const Backend& backend = context.backend_of(*attempt.upstream);
  // Hosted APIs verify the reasoning that a client sends back, and half of one would fail.
  const bool is_signed = (&request.format == &kMessages || &request.format == &kResponses) &&
                         !backend.is_self_hosted() && shown.reasons;
  // The server would keep the first half under the id that the client has.
  const bool is_stored = request.question.may_be_stored && backend.stores_responses &&
                         !answer.id.empty() && !attempt.plan.join;
  return shown.past_words || request.question.choices() > 1 || answer.lost_events ||
         attempt.reading().gave_up() || answer.bytes() > kMaxKeptBytes || is_signed || is_stored;
}

bool has_shown(const Attempt& attempt) {
  return attempt.plan.join || (attempt.readable() && attempt.reading().taken().has_events);
}

// Whether a repair could still take the text's flagged part back, and is worth its cost.
bool calls_for_repair(const judge::Text& text, const judge::Progress& shown) {
  if (!text.flag) return false;
  if (text.flag->kind == kUnlikelyTokens) return text.flag->from >= shown.content.bytes;
  if (text.place.part == Part::kToolCall || !text.flag->by_words) return true;
  if (text.place.part == Part::kContent) return text.flag->to >= shown.content.bytes;
  // Reasoning can only be begun anew, which a passing oddity in it is not worth.
  return shown.reasoning.bytes == 0 || (text.flag->lasting && shown.content.bytes == 0);
}

}  // namespace

Repair::Repair(const Context& context, const Attempt& wrong, const judge::Flag* flag)
    : context_(context),
      plan_{wrong.source},
      looped_at_(flag != nullptr && is_a_loop(flag->kind) ? wrong.upstream : nullptr),
      has_shown_(has_shown(wrong)),
      sealed_(has_shown_ && is_sealed(context, wrong)) {
  if (!has_shown_ || sealed_) return;
  const judge::Answer& answer = wrong.answer();
  judge::Shown& shown = plan_.shown = wrong.reading().shown();
  plan_.counts_tokens = wrong.reading().taken().tokens_in_doubt;
  if (!context.backend_of(*wrong.upstream).counts_prompts) shown.prompt_tokens.reset();
  const bool leaks = flag != nullptr && flag->kind == judge::kLeakedCall;
  wants_calls_ = leaks || (answer.has_calls() && shown.next.empty());
  // Then a continuation could not be told from a server that begins again.
  const std::string rest = shown.after_prefix();
  periodic_ = !rest.empty() && rest.starts_with(shown.prefix().substr(0, rest.size()));
}

bool Repair::may_repeat() const {
  return is_repeatable(periodic_ ? 0 : plan_.shown.content.size(), context_.request.question);
}

std::optional<Plan> Repair::plan_at(const ReplicaPtr& upstream) const {
  const Question& question = context_.request.question;
  if (sealed_) return std::nullopt;
  Plan plan = plan_;
  plan.varies = upstream == looped_at_;
  if (!has_shown_) return plan;
  if (plan.shown.prefix().empty() && !question.echoes) {
    plan.join = judge::Join::kFollows;
  } else if (wants_calls_) {
    plan.join = judge::Join::kCalls;
  } else if (context_.backend_of(*upstream).is_self_hosted() && !question.has_grammar &&
             (!periodic_ || question.echoes)) {
    plan.join = judge::Join::kMayContinue;
  } else if (may_repeat()) {
    plan.join = judge::Join::kRepeats;
  }
  return plan.join ? std::optional(std::move(plan)) : std::nullopt;
}

const judge::Flag* alarm_of(const Attempt& attempt) {
  if (!attempt.readable() || !attempt.reading().taken().has_events) return attempt.flag();
  const judge::Progress& shown = attempt.reading().taken();
  // A fixed output is wrong from its first word.
  if (attempt.flagged_text() == nullptr) return shown.content.bytes == 0 ? attempt.flag() : nullptr;
  for (const auto& [place, text] : attempt.answer().texts())
    if (calls_for_repair(text, shown)) return &*text.flag;
  return nullptr;
}

bool may_be_repaired(const Context& context, const Attempt& attempt) {
  const Question& question = context.request.question;
  if (!has_shown(attempt)) return true;
  if (is_sealed(context, attempt)) return false;
  const std::size_t bytes = attempt.reading().taken().content.bytes;
  const auto continues = [&context](const ReplicaPtr& one) {
    return context.backend_of(*one).is_self_hosted();
  };
  return bytes == 0 || question.offers_tools() || is_repeatable(bytes, question) ||
         (!question.has_grammar &&
          std::ranges::any_of(*context.pool().health.upstreams(), continues));
}

}  // namespace cled::serving

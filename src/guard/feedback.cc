#include "guard/feedback.h"

#include <algorithm>

namespace cled::serving {
namespace {

// Whether that could also be the request's doing, so that it counts only if a peer served it.
bool is_ambiguous_error(const Attempt& attempt) {
  return attempt.head.status == 404 || attempt.head.status == 429 ||
         (attempt.head.status != 0 && attempt.broke());
}

// Servers leave the counts out of most streams.
std::size_t tokens_of(const Question& question, const judge::Answer& answer) {
  return answer.usage.prompt.value_or(question.prompts.front().size() / kBytesPerToken) +
         answer.usage.answer.value_or(answer.bytes() / kBytesPerToken);
}

FirstAnswer first_answer_of(const ClientRequest& request, const Account& account) {
  const Attempt& first = *account.first;
  const bool is_stock = account.is_stock_after_all();
  FirstAnswer answer{.flagged = first.flagged() && !is_stock,
                     .strict = first.flagged() && first.flag()->strict,
                     .prompt = request.sender.topic,
                     .client = request.sender.client};
  if (answer.flagged && account.second != nullptr && account.second->source != first.source) {
    if (account.repaired()) answer.rerun = FirstAnswer::Rerun::kCleanElsewhere;
    if (account.second->flagged()) answer.rerun = FirstAnswer::Rerun::kFlaggedElsewhere;
  }
  if (!first.readable()) return answer;
  if (is_plain_name(request.question.model)) answer.model = request.question.model;
  answer.tokens = tokens_of(request.question, first.answer());
  answer.score = first.answer().highest_score();
  if (const judge::Text* content = first.answer().plain_content();
      content != nullptr && first.is_fixed_output() && !is_stock)
    answer.fixed_output = std::string_view(content->kept).substr(0, FixedOutputs::kOpeningBytes);
  return answer;
}

void offer_for_verification(Context& context, Attempt& attempt, const FirstAnswer& answer) {
  const ClientRequest& request = context.request;
  Verifier& verifier = context.pool().verifier;
  verifier.earn(context.verify_share, answer.tokens);
  if (!attempt.source->is_peer() || !attempt.readable() || !attempt.answer().concluded() ||
      attempt.failed() || request.question.choices() > 1 || attempt.audit)
    return;
  if (context.is_drawn ||
      (context.verify_share > 0 && !answer.strict && verifier.has_room_for_a_doubt() &&
       answer.score >= request.checking.detector.threshold(request.checking.doubt)))
    verifier.submit({attempt.take_subject(), attempt.source, context.breaks, context.is_drawn});
}

}  // namespace

bool Account::is_stock_after_all() const {
  if (second == nullptr || !first->is_fixed_output() || !second->readable()) return false;
  const judge::Text* before = first->answer().plain_content();
  const judge::Text* after = second->answer().plain_content();
  return second->source != first->source && before != nullptr && after != nullptr &&
         after->kept.starts_with(before->kept.substr(0, FixedOutputs::kOpeningBytes));
}

void note_head(Context& context, const Attempt& attempt) {
  const ClientRequest& request = context.request;
  Pool& pool = context.pool();
  Replica& upstream = *attempt.upstream;
  const unsigned status = attempt.head.status;
  if (attempt.unfit() || (attempt.failure && !attempt.failure->is_the_servers())) return;
  upstream.errs = status == 0 || status >= 500 || status == 404 || status == 429;
  if (status == 0 && attempt.failure) {
    pool.health.note_failure(upstream, attempt.failure->cause == CallFailure::Cause::kUnreachable,
                             attempt.failure->message, context.now());
  } else if (status >= 502 && status <= 504) {
    pool.health.note_failure(upstream, false, "it answered " + std::to_string(status),
                             context.now());
  } else if ((status == 401 || status == 403) && !upstream.is_fallback()) {
    pool.routing.note_refused(request.question, request.sender);
  } else if (attempt.served()) {
    pool.routing.note_served(upstream, request.question, request.sender, context.now());
    if (!attempt.plan.adds_extras) context.memory.salts.forget(request.question, request.sender);
  }
}

void note_account(Context& context, const Account& account, std::deque<Attempt>& attempts,
                  Attempt& delivered) {
  const ClientRequest& request = context.request;
  Pool& pool = context.pool();
  const Time now = context.now();
  for (const Attempt& attempt : attempts) {
    if (attempt.served() && attempt.broke()) attempt.upstream->errs = true;
    if (attempt.readable() && attempt.plan.join && !attempt.flagged() &&
        attempt.reading().seam()->retraces_first_run())
      attempt.upstream->continued_model = std::hash<std::string>()(request.question.model);
    if (attempt.head.status != 0 && !attempt.upstream->errs && !attempt.broke()) {
      pool.health.note_success(*attempt.upstream, now);
    } else if (is_ambiguous_error(attempt) && !attempt.flagged() && !delivered.failed() &&
               attempt.upstream != delivered.upstream && !is_stateful(request.question)) {
      const std::string what =
          attempt.served() ? "broke off" : "answered " + std::to_string(attempt.head.status);
      pool.health.note_failure(*attempt.upstream, false, "it " + what + " where others served",
                               now);
    }
  }
  if (delivered.first_text && (account.repaired() || account.outcome == Outcome::kClean))
    pool.routing.note_wait(request.question.streamed, *delivered.first_text - delivered.begun);
  const Attempt& first = *account.first;
  if (!first.judged()) return;
  if (account.is_stock_after_all())
    context.memory.fixed_outputs.excuse(first.answer().plain_content()->kept, now);
  const FirstAnswer answer = first_answer_of(request, account);
  pool.health.note_answer(*first.source, answer, now);
  if (&first == &delivered) offer_for_verification(context, delivered, answer);
  if (!answer.flagged && first.source->is_peer() && !request.question.prompt_is_partial &&
      request.question.cache_salt.empty())
    pool.samples.offer(request.question.model, request.question.prompts.front());
}

}  // namespace cled::serving

#include "guard/guard.h"

#include <algorithm>

#include "base/names.h"
#include "guard/feedback.h"
#include "judge/form.h"

namespace cled::serving {
namespace {

using namespace std::chrono_literals;
using Cause = CallFailure::Cause;
using judge::Join;

// Of a reply that is read on while a better one is sought.
constexpr std::size_t kMaxWaitingBytes = 16 << 20;
// A continuation takes over once so much of it is plainly healthy, or far more is not flagged.
constexpr std::size_t kProvenBytes = 256;
constexpr std::size_t kUnflaggedBytes = 1280;
// What may be a passing oddity is not worth a longer wait.
constexpr Duration kWaitInDoubt = 2s;
constexpr int kMostRefusals = 3;

bool is_gateway_error(unsigned status) { return status >= 502 && status <= 504; }
bool refuses_a_field(unsigned status) { return status == 400 || status == 422; }

// Requires that it has broken, or that its call has failed.
Incident incident_of(const Attempt& attempt) {
  const CallFailure told{Cause::kBroken, attempt.served() ? "it sent an error" : "it answered 500"};
  return {attempt.source, attempt.failure.value_or(told)};
}

// A flag, but also a plain 500 to the client, so a peer's answer need not prove itself first.
bool is_unparsable(const Attempt& attempt) {
  return attempt.flag()->kind == name_in(kComplaintNames, Complaint::kUnparsable);
}

// A 500 is no refusal, and has been told of as a break.
bool has_refused(const Attempt& attempt) { return attempt.head.status >= 300 && !attempt.broke(); }

// Any HTTP status says more than none, and a member's more than a fallback's.
int worth_of_error(const Attempt& attempt) {
  return attempt.head.status == 0 ? 0 : attempt.upstream->is_fallback() ? 1 : 2;
}

// Where no prompt speaks for a continuation, a flag speaks against it if it is certain, or about
// the opening that had to be tested.
bool is_discredited(const Attempt& rival) {
  const std::optional<Join> join = rival.plan.join;
  if (!rival.flagged() || (join != Join::kMayContinue && join != Join::kHasContinued)) return false;
  return rival.flag()->strict ||
         (join == Join::kMayContinue &&
          rival.flag()->from < rival.plan.shown.sound_bytes + judge::kOpeningBytes);
}

bool has_proved_itself(const Attempt& rival) {
  const judge::Text* content = rival.answer().text(Part::kContent);
  const std::optional<Join> join = rival.plan.join;
  if (rival.flagged() || content == nullptr || !join ||
      (!judge::continues(*join) && join != Join::kRepeats))
    return false;
  const std::size_t start = rival.plan.shown.sound_bytes;
  return content->vouched() >= start + kProvenBytes || content->bytes >= start + kUnflaggedBytes;
}

}  // namespace

Guard::Guard(const ClientRequest& request, const GuardSettings& settings, Memory& memory, Time now,
             std::uint64_t seed)
    : context_{request, settings, memory, {now, seed}} {}

std::vector<Action> Guard::handle(GuardEvent event, Time now) {
  Dispatcher& dispatcher = context_.dispatcher;
  dispatcher.advance(now);
  if (auto* news = std::get_if<CallEvent>(&event); news != nullptr && !dispatcher.take(*news)) {
    for (Attempt& attempt : attempts_) {
      const bool had_broken = attempt.broke();
      if (!attempt.take(*news)) continue;
      const bool breaks = !had_broken && attempt.broke();
      if (breaks) context_.breaks.note(attempt.source);
      if (breaks || (attempt.failure && !had_broken)) actions_.emplace_back(incident_of(attempt));
      if (attempt.answered() && !std::exchange(attempt.noted, true)) note_head(context_, attempt);
      is_admitted_ |= attempt.served() && !attempt.upstream->is_fallback();
      break;
    }
  }
  if (std::holds_alternative<ClientLeft>(event)) {
    if (current_ != nullptr) close_account(Outcome::kAbandoned);
    finish(false);
  } else if (!is_finished_) {
    do {
      deadline_ = Time::max();
    } while (decide());
    deliver();
  }
  std::vector<Action> actions;
  for (CallAction& action : dispatcher.take_actions())
    std::visit([&actions](auto& one) { actions.emplace_back(std::move(one)); }, action);
  std::ranges::move(std::exchange(actions_, {}), std::back_inserter(actions));
  return actions;
}

// Returns whether anything has changed.
bool Guard::decide() {
  if (current_ == nullptr) {
    Pool& pool = context_.pool();
    const PoolSettings& settings = request_.served->settings;
    context_.memory.rerun_cap.count_request();
    context_.verify_share = request_.unread ? 0 : pool.verifier.share(settings);
    context_.is_drawn =
        pool.verifier.draws(context_.verify_share, request_.question, context_.dispatcher.chance);
    const Replicas order = pool.routing.for_first_answer(request_.question, request_.sender,
                                                         !settings.observes, context_.now());
    upstreams_.assign(order.begin() + 1, order.end());
    first_ = current_ = ask(order.front(), {});
    return true;
  }
  if (repair_) return search();
  if (!current_->answered()) return false;
  return (!outlet_.begun() && !is_final_ && (ask_in_another_way(current_) || fail_over())) ||
         begin_search();
}

Attempt* Guard::ask(const ReplicaPtr& upstream, Plan plan) {
  return &attempts_.emplace_back(context_, upstream, std::move(plan));
}

bool Guard::may_ask(const Replica& upstream) {
  return !context_.breaks.forbid_another() &&
         (!upstream.is_fallback() || is_admitted_ ||
          context_.pool().routing.may_fail_over(upstream, request_.question, request_.sender,
                                                context_.now()));
}

// At the same upstream, which has refused how cled asked, or has chosen the wrong replica.
bool Guard::ask_in_another_way(Attempt*& attempt) {
  constexpr int kMostBalancerTries = 4;
  if (!attempt->answered() || context_.breaks.forbid_another()) return false;
  const unsigned status = attempt->head.status;
  const Replica& source = *attempt->source;
  const bool continues = attempt->plan.join && judge::continues(*attempt->plan.join);
  const bool is_refused = refuses_a_field(status) && !attempt->flagged();
  const bool is_shunned = attempt->source != attempt->upstream &&
                          (source.out || attempt->source == attempt->plan.shunned) &&
                          !request_.question.has_effects && !is_stateful(request_.question) &&
                          request_.mode != Mode::kObserve;
  if (!is_shunned && attempt->served()) return false;
  Plan plan = attempt->plan;
  if (is_shunned && plan.balancer_tries < (source.out ? kMostBalancerTries : 2)) {
    ++plan.balancer_tries;
  } else if ((is_refused && attempt->has_extras()) ||
             (attempt->has_added_fields() && (status == 500 || status == 501))) {
    plan.adds_extras = false;
  } else if (continues && plan.thinks && (is_refused || attempt->unfit())) {
    plan.thinks = false;
    plan.adds_extras = true;
  } else if (continues && repair_ && repair_->may_repeat() &&
             (is_refused || attempt->unfit() || status == 404)) {
    plan.join = Join::kRepeats;
    plan.adds_extras = true;
  } else {
    return false;
  }
  attempt->cancel();
  Attempt* again = ask(attempt->upstream, std::move(plan));
  for (Attempt** role : {&first_, &second_})
    if (*role == attempt) *role = again;
  attempt = again;
  return true;
}

// The client has nothing yet, and the current attempt has only an error to give.
bool Guard::fail_over() {
  Attempt& failed = *current_;
  if (!failed.failed() || (failed.flagged() && !is_unparsable(failed))) return false;
  const Replica& asked = *failed.upstream;
  const Question& question = request_.question;
  const unsigned status = failed.head.status;
  const bool is_unreachable = failed.failure && failed.failure->cause == Cause::kUnreachable;
  const bool is_refusal = status == 404 || status == 429;
  // The client did not ask for a fallback or for a sick replica, so no error of theirs is its own.
  const bool was_imposed = asked.is_fallback() || (asked.sick && status != 401 && status != 403);
  const bool is_rerun = failed.broke() && status != 0;
  if (failed.failure
          ? !failed.failure->is_the_servers()
          : !is_refusal && !was_imposed && !failed.broke() && (status < 500 || status == 501))
    return false;

  is_final_ = !is_unreachable && status / 100 != 4 && question.has_effects;
  is_final_ |= is_rerun && request_.mode == Mode::kObserve;
  is_final_ |= is_refusal && !is_stateful(question) && ++refusals_ == kMostRefusals;
  std::erase_if(upstreams_, [&](const ReplicaPtr& next) {
    if (!may_ask(*next) || (next->down && status != 0)) return true;
    if (!next->is_fallback() || asked.is_fallback()) return false;
    // A gateway's error comes before any check of the key, so it is no ticket to a fallback.
    return is_refusal ||
           (is_gateway_error(status) &&
            !context_.pool().routing.admits(question, request_.sender, context_.now()));
  });
  is_final_ = is_final_ || upstreams_.empty() ||
              (is_rerun && !context_.memory.rerun_cap.take(request_.sender.owner, context_.now()));
  if (best_error_ == nullptr || worth_of_error(failed) > worth_of_error(*best_error_))
    best_error_ = &failed;
  if (has_refused(failed) && (!is_final_ || best_error_ != &failed))
    actions_.emplace_back(Incident{failed.source, {}, status});
  if (best_error_ != &failed) failed.cancel();
  const bool has_run = first_->broke() && first_->head.status != 0;
  current_ =
      is_final_ ? best_error_ : ask(upstreams_.front(), has_run ? Plan{first_->source} : Plan());
  if (!is_final_) upstreams_.pop_front();
  if (!has_run) first_ = current_;
  if (current_ != first_) second_ = current_;
  return true;
}

bool Guard::begin_search() {
  Attempt& wrong = *current_;
  const judge::Flag* flag = has_rerun_ ? nullptr : alarm_of(wrong);
  const bool broke_off = wrong.broke() && wrong.streamed() && !is_final_;
  if ((flag == nullptr && !broke_off) || is_accounted_) return false;
  has_rerun_ |= flag != nullptr;
  is_final_ |= broke_off;
  if (request_.mode == Mode::kObserve || request_.question.has_effects) {
    no_rerun_because_ = request_.mode == Mode::kObserve ? "observing" : "effects";
    return false;
  }
  if (flag != nullptr && wrong.readable() && wrong.reading().taken().has_events &&
      (flag->kind == judge::kLeakedCall || wrong.answer().has_calls())) {
    // The words before a call are not written again, so the client needs them all.
    const judge::Text* content = wrong.answer().text(Part::kContent);
    const bool in_content = content != nullptr && content->flag && &*content->flag == flag;
    if (!in_content || !flag->by_words)
      outlet_.pass(wrong,
                   wrong.reading().frames_before(in_content ? content : nullptr, flag->from));
  }
  Routing& routing = context_.pool().routing;
  const Repair repair(context_, wrong, flag);
  upstreams_.clear();
  for (const ReplicaPtr& one :
       routing.for_rerun(request_.question, wrong.upstream, context_.now())) {
    // After a mere error, the client's own retry does as much for the same server.
    if (may_ask(*one) && (flag != nullptr || one != wrong.source) && repair.plan_at(one))
      upstreams_.push_back(one);
  }
  if (upstreams_.empty()) return false;
  if (!context_.memory.rerun_cap.take(request_.sender.owner, context_.now())) {
    no_rerun_because_ = "rate_cap";
    return false;
  }
  if (flag != nullptr)
    context_.memory.salts.renew(request_.question, request_.sender, context_.dispatcher.chance,
                                context_.now());
  repair_.emplace(repair);
  search_began_ = context_.now();
  usual_wait_ = 2 * std::max(wrong.first_text.value_or(context_.now()) - wrong.begun,
                             routing.longest_wait(request_.question.streamed));
  return true;
}

bool Guard::has_passed(Time time) {
  if (context_.now() < time) deadline_ = std::min(deadline_, time);
  return context_.now() >= time;
}

// A server with one slot says nothing to the re-run while it goes on with the first reply.
Time Guard::silent_since(const Attempt& rival) const {
  const bool may_queue = rival.upstream == current_->upstream && !rival.first_text;
  return may_queue ? std::max(rival.last_heard, current_->last_heard) : rival.last_heard;
}

Guard::Merit Guard::merit_of(Attempt& rival) {
  const Attempt& held = *current_;
  if (!rival.answered() || (rival.readable() && !rival.done())) {
    const judge::Text* text = held.flagged_text();
    const bool has_recovered =
        held.gravity() == Gravity::kFlagged && text != nullptr && !text->in_alarm();
    if (has_recovered && !held.ended() && rival.upstream == held.upstream && !rival.first_text &&
        has_passed(search_began_ + kWaitInDoubt))
      return Merit::kUseless;
    const bool is_examined = rival.readable() && rival.answer().concluded();
    if (!is_examined &&
        has_passed(silent_since(rival) + usual_wait_ + context_.settings.rerun_timeout))
      return Merit::kUseless;
    if (!rival.answered()) return Merit::kPending;
  }
  if (!rival.readable()) return rival.flagged() ? Merit::kFlaggedToo : Merit::kUseless;
  // What cled cannot read, or that is no stream, could not follow a stream's start.
  if ((rival.lost_in_part() &&
       (rival.plan.join || rival.reading().gave_up() || (rival.done() && !rival.judged()))) ||
      (held.streamed() && !rival.streamed()) || rival.held_bytes() > judge::kMaxReplyBytes ||
      (rival.plan.join && rival.reading().seam()->torn()))
    return Merit::kUseless;
  if (rival.failed() || is_discredited(rival))
    return rival.flagged() ? Merit::kFlaggedToo : Merit::kUseless;
  // Either of two mild flags may be a false alarm, and a collapse soon turns graver.
  const bool is_a_tie = rival.plan.join && held.readable() &&
                        rival.gravity() == Gravity::kFlagged && held.gravity() == Gravity::kFlagged;
  if (is_a_tie &&
      (rival.done() ? !held.done()
                    : !has_passed(rival.first_text.value_or(rival.begun) + kWaitInDoubt)))
    return Merit::kPending;
  if (is_a_tie ? !rival.done() || rival.answer().highest_score() >= held.answer().highest_score()
               : rival.gravity() >= held.gravity())
    return held.awaits_verification() ? Merit::kPending : Merit::kFlaggedToo;
  if (!rival.done()) return has_proved_itself(rival) ? Merit::kBetter : Merit::kPending;

  // The current attempt may yet say more than a rival that a limit has cut short.
  const bool is_lacking = rival.answer().choices_answered() < request_.question.choices() ||
                          (rival.answer().cut_short() && held.gravity() == Gravity::kFlagged);
  if (!is_lacking || !held.readable()) return Merit::kBetter;
  if (!held.done()) return Merit::kPending;
  const bool says_less = rival.answer().choices_answered() < held.answer().choices_answered() ||
                         (rival.answer().cut_short() && held.gravity() == Gravity::kFlagged &&
                          !held.answer().cut_short());
  return says_less ? Merit::kUseless : Merit::kBetter;
}

void Guard::drop(Attempt& rival) {
  const bool is_late = context_.now() >= silent_since(rival) + usual_wait_ +
                                             Duration(context_.settings.rerun_timeout) / 8;
  if (has_refused(rival)) {
    actions_.emplace_back(Incident{rival.source, {}, rival.head.status});
  } else if (is_late && !rival.ended() && !rival.broke() && rival.upstream != current_->upstream) {
    rival.upstream->stalled_until = context_.now() + kStallRest;
    actions_.emplace_back(Incident{rival.upstream});
  }
  rival.cancel();
}

bool Guard::search() {
  for (Attempt*& rival : rivals_) {
    if (ask_in_another_way(rival)) return true;
    const Merit merit = merit_of(*rival);
    if (merit == Merit::kPending) continue;
    Attempt& decided = *rival;
    std::erase(rivals_, &decided);
    if (!decided.unfit() && (merit != Merit::kUseless || second_ == nullptr || !second_->flagged()))
      second_ = &decided;
    if (merit == Merit::kBetter) {
      end_search(&decided);
      return true;
    }
    // The paper's rule: a second flag ends the search. But a continuation that goes wrong in
    // another way says nothing of the request, so the next upstream may still do better.
    if (merit == Merit::kFlaggedToo &&
        (!decided.plan.join ||
         (current_->flagged() && current_->flag()->kind == decided.flag()->kind)))
      upstreams_.clear();
    drop(decided);
    return true;
  }
  // A whole reply is silent until its end, so one that is late may still be good.
  const bool are_all_late = std::ranges::all_of(rivals_, [this](const Attempt* rival) {
    return !(rival->readable() && rival->answer().concluded()) &&
           has_passed(silent_since(*rival) + usual_wait_ +
                      Duration(context_.settings.rerun_timeout) / 8);
  });
  std::erase_if(upstreams_, [this](const ReplicaPtr& one) { return !may_ask(*one); });
  const bool gives_up = rivals_.empty() || (are_all_late && request_.question.streamed &&
                                            second_ != nullptr && second_->flagged());
  const bool is_full = current_->held_bytes() > kMaxWaitingBytes && !current_->ended();
  if (!is_full && are_all_late && !upstreams_.empty()) {
    if (std::optional<Plan> plan = repair_->plan_at(upstreams_.front()))
      rivals_.push_back(ask(upstreams_.front(), std::move(*plan)));
    upstreams_.pop_front();
  } else if (is_full || gives_up) {
    end_search(nullptr);
  } else {
    return false;
  }
  return true;
}

void Guard::end_search(Attempt* winner) {
  for (Attempt* rival : std::exchange(rivals_, {})) {
    if (second_ == nullptr) second_ = rival;
    drop(*rival);
  }
  repair_.reset();
  upstreams_.clear();
  is_final_ = winner == nullptr && current_->failed();
  if (winner != nullptr) std::exchange(current_, winner)->cancel();
}

}  // namespace cled::serving

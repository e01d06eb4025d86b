#include "guard/attempt.h"

#include "backends/continuation.h"
#include "base/names.h"

namespace cled::serving {

using Cause = CallFailure::Cause;

Problem problem_of(const CallFailure& failure) {
  if (failure.cause == Cause::kShutdown) return {503, "shutting_down", failure.message};
  if (failure.cause == Cause::kNoDescriptors) return {503, "overloaded", failure.message};
  const std::string message = "the upstream failed: " + failure.message;
  if (failure.cause == Cause::kTimeout) return {504, "upstream_timeout", message};
  return {502, failure.cause == Cause::kUnreachable ? "upstream_unreachable" : "upstream_broken",
          message};
}

Attempt::Attempt(Context& context, ReplicaPtr asked, Plan how)
    : upstream(std::move(asked)), plan(std::move(how)), begun(context.now()), context_(context) {
  job_ = ask();
}

Job<> Attempt::ask() {
  std::optional<Asking> asking;
  try {
    Job<std::optional<Asking>> preparation = prepare(context_, *upstream, plan);
    asking = co_await preparation;
  } catch (const Error&) {
    asking.reset();  // As changed, the request is past a limit.
  }
  if (!asking || context_.breaks.forbid_another()) {
    answered_ = ended_ = true;
    occupation_.reset();
    co_return;
  }
  format_ = asking->format;
  has_extras_ = asking->has_extras;
  added_ = std::move(asking->added);
  call_ = context_.dispatcher.start(std::move(asking->request));
}

void Attempt::cancel() {
  job_ = {};
  if (call_ != 0 && !ended_) context_.dispatcher.cancel(call_);
  occupation_.reset();
  answered_ = ended_ = examined_ = true;
}

void Attempt::take_head(Head given) {
  head = std::move(given);
  // With a gateway's error, nginx names its group or a server that it could not reach.
  if (upstream->role == Replica::Role::kBalancer && head.status <= 500) {
    const std::string_view name = replica_named_in(head, request_.served->settings.replica_header);
    if (!name.empty() && name != upstream->name) {
      if (ReplicaPtr named = context_.pool().health.discover(*upstream, name, context_.now()))
        source = std::move(named);
    }
  }
  answered_ = head.status != 400 && head.status != 500;
  const std::string_view encoding = head.get("Content-Encoding");
  if (head.status != 200 || request_.unread || (!encoding.empty() && encoding != "identity"))
    return;
  const Question& question = request_.question;
  const std::string_view type = head.get("Content-Type");
  const bool streamed =
      format_->framing == Framing::kLines
          ? question.streamed
          : mentions(type, "event-stream") || (question.streamed && !mentions(type, "json"));
  reading_.emplace(*format_, question, request_.checking, streamed,
                   plan.join ? std::make_unique<judge::Seam>(plan.shown, *plan.join) : nullptr);
  if (!added_) return;
  subject_ = take_subject();
  reading_->edit = [this](Json data) -> std::optional<std::string> {
    subject_->add_tokens(data["choices"].item(0));
    return added_->any() ? std::optional(added_->removed_from(data)) : std::nullopt;
  };
}

void Attempt::take_error(bool is_last) {
  constexpr std::size_t kErrorBytes = 16 << 10;
  answered_ = is_last || unread.size() >= kErrorBytes;
  if (!answered_ || request_.unread) return;
  read_json(unread, [this](Json error) {
    if (const Complaint complaint = complaint_of(failure_in(error)); complaint != Complaint::kNone)
      own_flag_ = {std::string(name_in(kComplaintNames, complaint)), 0, 0, true, true};
  });
}

void Attempt::read(std::string_view bytes, bool is_last) {
  const std::size_t events = reading_->events();
  try {
    reading_->feed(bytes);
    if (is_last && !reading_->finish()) throw Error("its stream ended before the answer did");
  } catch (const Error& error) {
    failure = {Cause::kBroken, error.what()};
  }
  if (reading_->events() > events) last_heard = context_.now();
  if (!first_text && (is_last || reading_->heard())) first_text = context_.now();
  look_for_fixed_output();
}

bool Attempt::take(CallEvent& event) {
  if (event.call != call_ || ended_) return false;
  if (event.head) take_head(std::move(*event.head));
  if (head.status != 0) upstream->last_heard = source->last_heard = context_.now();
  if (readable()) {
    read(event.bytes, event.ended);
  } else {
    unread += event.bytes;
    if (!answered_) take_error(event.ended || event.failure);
  }
  // After its last event, a stream may end in any way.
  if (event.failure && !is_whole()) failure = event.failure;
  if (event.ended || event.failure) {
    ended_ = true;
    occupation_.reset();
  }
  if (readable() && (failure || answer().runaway())) cancel();
  if (readable() && answer().concluded() && !failed() && !std::exchange(examined_, true))
    job_ = examine();
  return true;
}

std::string Attempt::lane() const {
  return source->name + ' ' + request_.question.model.substr(0, 128);
}

void Attempt::look_for_fixed_output() {
  const judge::Text* content = answer().plain_content();
  if (content == nullptr || own_flag_ || compared_whole_ || plan.join) return;
  const bool whole = answer().concluded() || content->bytes >= FixedOutputs::kComparedBytes;
  if (!whole && (compared_opening_ || content->bytes < FixedOutputs::kOpeningBytes)) return;
  (whole ? compared_whole_ : compared_opening_) = true;
  const Question& question = request_.question;
  if (context_.memory.fixed_outputs.is_fixed(
          {lane(), question.prompts.front(), request_.sender.system_prompt, question.last_turn,
           content->kept, whole},
          context_.now()))
    own_flag_ = {"fixed_output"};
}

// A whole reply shows no tokens, and a server with a parser sends no event for an empty one. So the
// server counts those that the text has.
Job<> Attempt::look_for_empty_tokens() {
  const Question& question = request_.question;
  const Backend& backend = context_.backend_of(*upstream);
  if (!backend.hides_nan || request_.mode == Mode::kObserve || plan.join || flagged() ||
      !answer().cut_short() || answer().has_calls() || question.hides_reasoning ||
      question.echoes || answer().bytes() > kMaxKeptBytes)
    co_return;
  const std::size_t written = answer().usage.answer.value_or(question.max_tokens.value_or(0));
  // Tokens merge when the text is split anew, and parsers take their marks out.
  const std::size_t slack =
      written / 8 + question.choices() * (answer().reasons() || question.offers_tools() ? 24 : 6);
  std::string text;
  for (const auto& [place, one] : answer().texts()) text += one.kept;
  if (written <= slack + (streamed() ? reading_->events() : 0) || text.empty()) co_return;
  const Forwarding forwarding{context_.dispatcher, upstream->upstream, backend, request_.head,
                              question};
  Job<std::optional<std::size_t>> count = forwarding.count_tokens(std::move(text));
  if ((co_await count).value_or(written) + slack < written)
    reading_->answer().object({}, judge::kEmptyTokens, std::string_view::npos);
}

bool Attempt::awaits_verification() const {
  return request_.served->settings.verifies_all && readable() && !plan.join && source->is_peer() &&
         request_.question.choices() == 1 && !failed() && !done();
}

Subject Attempt::take_subject() {
  const verify::Sampling assumed{.truncates_first = context_.backend_of(*upstream).truncates_first};
  Subject subject = subject_ ? *std::exchange(subject_, std::nullopt)
                             : Subject(request_.format, request_.json.root(), assumed);
  if (!answer().concluded()) return subject;
  const judge::Text* content = answer().text(Part::kContent);
  subject.conclude(content != nullptr ? content->kept : "",
                   answer().reasons() || answer().has_calls(), answer().finish_reason(),
                   answer().usage.answer);
  if (answer().lost_events || answer().bytes() > kMaxKeptBytes)
    subject.obstacle = "cled could not read all of it";
  // It is scored as it was asked for.
  if (plan.varies && context_.settings.loop_temperature > 0) subject.sampling.reshaped = true;
  return subject;
}

Job<> Attempt::examine() {
  Job<> counting = look_for_empty_tokens();
  co_await counting;
  if (!request_.served->settings.verifies_all || request_.mode == Mode::kObserve) co_return;
  audit.emplace();
  if (plan.join || !source->is_peer() || request_.question.choices() > 1) co_return;
  const Subject subject = take_subject();
  std::size_t tokens = 0;
  Job<Audit> verification = context_.pool().verifier.verify(
      context_.dispatcher, request_.served->settings, subject, source, context_.breaks,
      context_.settings.rerun_timeout, tokens);
  Audit found = co_await verification;
  if (found.accuses()) reading_->answer().object({}, kUnlikelyTokens, found.spans.front().first);
  audit = std::move(found);
}

std::size_t Attempt::releasable(bool can_act) {
  const std::size_t all = reading_->held().size();
  if (done() || reading_->gave_up() || (streamed() && request_.mode == Mode::kObserve)) return all;
  if (!streamed() || is_whole()) return 0;
  if (request_.mode == Mode::kBuffer) {
    const bool overflowed =
        reading_->held_bytes() > judge::kMaxReplyBytes || reading_->taken().has_events;
    return overflowed ? reading_->frames_before_ending() : 0;
  }
  // A fixed output is fluent, and known only from more text than the opening needs otherwise.
  const judge::Text* content = answer().plain_content();
  const bool suspect =
      !hold_.opened() && content != nullptr && !compared_opening_ && !plan.join &&
      content->vouched() > 0 &&
      context_.memory.fixed_outputs.recurs(lane(), request_.sender.system_prompt, content->kept);
  return hold_.releasable(*reading_, {can_act, suspect}, context_.now());
}

bool Attempt::failed() const {
  return failure || !served() || (readable() && answer().failure != Failure::kNone);
}

bool Attempt::broke() const {
  if (failure) return failure->is_the_servers() && failure->cause != Cause::kUnreachable;
  if (!readable()) return head.status == 500;
  return answer().failure != Failure::kNone && answer().failure != Failure::kOfRequest;
}

const judge::Flag* Attempt::flag() const {
  if (const judge::Text* text = flagged_text(); text != nullptr && text->flag) return &*text->flag;
  return own_flag_ ? &*own_flag_ : nullptr;
}

Gravity Attempt::gravity() const {
  if (failed() || (readable() && answer().runaway())) return Gravity::kFailed;
  if (!flagged()) return Gravity::kClean;
  if (flag()->kind == "empty") return Gravity::kBlank;
  if (audit && audit->accuses()) return Gravity::kDisproved;
  return flag()->strict ? Gravity::kStrict : Gravity::kFlagged;
}

bool Attempt::judged() const {
  return flagged() || (readable() && answer().concluded() && answer().recognised());
}

bool Attempt::lost_in_part() const {
  if (!readable()) return !failed() && !request_.unread;
  return reading_->gave_up() || answer().lost_events ||
         (first_text && ended_ && !failed() && !answer().recognised());
}

}  // namespace cled::serving

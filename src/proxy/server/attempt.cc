#include "proxy/server/attempt.h"

#include "base/names.h"

namespace cled::proxy {

Problem report_failure(State& state, const Replica& upstream, const RequestIds& ids,
                       const CallFailed& failure) {
  const std::string message = std::string("the upstream failed: ") + failure.what();
  Problem problem{502, "upstream_broken", message};
  if (failure.cause == CallFailed::Cause::kUnreachable) problem.code = "upstream_unreachable";
  if (failure.cause == CallFailed::Cause::kTimeout) problem = {504, "upstream_timeout", message};
  if (failure.cause == CallFailed::Cause::kShutdown) return {503, "shutting_down", failure.what()};
  if (failure.cause == CallFailed::Cause::kNoDescriptors) {
    state.metrics.add(Count::kRefused, {{"code", "overloaded"}});
    return {503, "overloaded", failure.what()};
  }
  const std::string& name = upstream.name;
  state.metrics.add(Count::kUpstreamErrors,
                    {{"upstream", name}, {"cause", std::string(problem.code)}});
  state.log.warn(problem.code, ids, {{"upstream", name}, {"problem", failure.what()}});
  return problem;
}

void note_head(Pool& pool, Replica& upstream, const Head& head) {
  if (head.status < 502 || head.status > 504) return pool.health.note_reply(upstream, Clock::now());
  pool.health.note_failure(upstream, false, "it answered " + std::to_string(head.status),
                           Clock::now());
}

void note_no_head(Pool& pool, const Replica& upstream, const CallFailed& failure) {
  using Cause = CallFailed::Cause;
  if (failure.cause == Cause::kShutdown || failure.cause == Cause::kNoDescriptors) return;
  pool.health.note_failure(upstream, failure.cause == Cause::kUnreachable, failure.what(),
                           Clock::now());
}

ReplicaPtr source_of(const ServedPool& served, const ReplicaPtr& upstream, const Head& head) {
  // With a gateway's error, nginx names its group or a server that it could not reach.
  if (upstream->role != Replica::Role::kBalancer || head.status > 500) return upstream;
  const std::string_view name = replica_named_in(head, served.settings.replica_header);
  ReplicaPtr named = name.empty() || name == upstream->name
                         ? nullptr
                         : served.pool->health.discover(*upstream, name, Clock::now());
  return named ? named : upstream;
}

Attempt::Attempt(State& state, const Job& job, ReplicaPtr upstream, std::unique_ptr<Call> call,
                 const Format& format, std::unique_ptr<Seam> seam)
    : state_(state),
      job_(job),
      upstream_(std::move(upstream)),
      call_(std::move(call)),
      format_(format),
      seam_(std::move(seam)),
      joins_(seam_ != nullptr),
      hold_(state.settings.hold, begun_),
      model_(state.metrics.model_label(job.question.model, false)) {}

void Attempt::begin_reading() {
  model_ = state_.metrics.model_label(job_.question.model, true);
  state_.metrics.prepare(source_->name, model_);
  if (job_.unread) return;
  const std::string_view encoding = head_.get("Content-Encoding");
  if (Inflater::undoes(encoding)) {
    inflater_.emplace();
    head_.erase("Content-Encoding");
  } else if (!encoding.empty() && encoding != "identity") {
    return;
  }
  const std::string_view type = head_.get("Content-Type");
  const bool streamed =
      format_.framing == Framing::kLines
          ? job_.question.streamed
          : mentions(type, "event-stream") || (job_.question.streamed && !mentions(type, "json"));
  reading_.emplace(format_, job_.question, job_.checking, streamed, std::move(seam_));
}

bool Attempt::poll_head() {
  constexpr std::size_t kErrorBytes = 16 << 10;
  if (!call_->poll()) return false;
  const Incoming& response = call_->response();
  if (response.head.status == 500 && !call_->done() && response.body.size() < kErrorBytes)
    return true;
  answered_ = true;
  head_ = response.head.forwarded();
  note_head(job_.pool(), *upstream_, head_);
  source_ = source_of(*job_.served, upstream_, head_);
  if (head_.status == 200) begin_reading();
  if (head_.status != 500 || job_.unread) return true;
  read_json(response.body, [this](Json error) {
    if (failure_in(error) == Failure::kRepetition)
      own_flag_ = {std::string(name_in(kComplaintNames, Complaint::kRepetition)), 0, 0, true, true};
  });
  return true;
}

bool Attempt::poll_body() {
  std::string& arrived = call_->response().body;
  const auto take = [&] {
    return inflater_ ? inflater_->next(arrived) : std::exchange(arrived, {});
  };
  std::string bytes = take();
  const bool has_news = !bytes.empty() || call_->done() || call_->poll();
  if (!has_news) return false;
  if (bytes.empty()) bytes = take();
  const bool is_last = call_->done() && arrived.empty() && (!inflater_ || bytes.empty());
  unjudged_bytes_ += bytes.size();
  intake_ = {std::move(bytes), is_last, reading_->events()};
  return true;
}

bool Attempt::is_heavy(const Intake& intake) const {
  constexpr std::size_t kFewChoices = 8;
  if (!reading_->streamed() && !intake.is_last) return false;
  return job_.question.choices() > kFewChoices ||
         unjudged_bytes_ > (reading_->streamed() ? 2 : 1) * kHeavyBytes;
}

void Attempt::judge() {
  if (!intake_) return;
  try {
    reading_->feed(intake_->bytes);
    if (intake_->is_last && !answer().runaway() && !reading_->finish())
      throw Error("its stream ended before the answer did");
  } catch (const Error& error) {
    intake_->failure.emplace(CallFailed::Cause::kBroken, error.what());
  }
}

void Attempt::take_judgement() {
  const std::optional<Intake> intake = std::exchange(intake_, std::nullopt);
  if (!intake) return;
  if (reading_->events() > intake->events_before) {
    last_heard_ = Clock::now();
    unjudged_bytes_ = 0;
  }
  if (answer().runaway()) {
    hang_up();
  } else if (intake->is_last) {
    ended_ = read_all_ = true;
    occupation_.reset();
  }
  if (intake->failure) fail(*intake->failure);
  note_progress();
}

void Attempt::fail(const CallFailed& failure) {
  if (!answered_) note_no_head(job_.pool(), *upstream_, failure);
  answered_ = ended_ = true;
  occupation_.reset();
  // After its last event, a stream may end in any way.
  if (!readable() || reading_->gave_up() || !reading_->settled())
    problem_ = report_failure(state_, *source_, job_.ids, failure);
}

void Attempt::note_progress() {
  if (!readable()) return;
  if (!first_text_ && (ended_ || reading_->heard())) first_text_ = Clock::now();
  look_for_fixed_output();
}

bool Attempt::poll() {
  if (intake_) return true;
  if (ended_ || (answered_ && !readable())) return false;
  try {
    if (!answered_) return poll_head();
    if (!poll_body()) return false;
  } catch (const Error& error) {
    const auto* failure = dynamic_cast<const CallFailed*>(&error);
    fail(failure != nullptr ? *failure : CallFailed(CallFailed::Cause::kBroken, error.what()));
    note_progress();
  }
  if (intake_ && !is_heavy(*intake_)) {
    judge();
    take_judgement();
  }
  return true;
}

Clock::time_point Attempt::deadline() const {
  if (ended_ || (answered_ && !readable())) return Clock::time_point::max();
  return call_->deadline();
}

std::size_t Attempt::releasable(bool can_act) {
  const std::size_t all = reading_->held().size();
  if (ended_ || reading_->gave_up()) return all;
  if (!reading_->streamed()) return 0;
  if (job_.mode == Mode::kObserve) return all;
  if (job_.mode == Mode::kBuffer) {
    const bool overflowed = reading_->held_bytes() > kMaxReplyBytes || reading_->taken().has_events;
    return reading_->settled() || overflowed ? all : 0;
  }
  // A fixed output is fluent, and known only from more text than the opening needs otherwise.
  const Text* content = answer().plain_content();
  const bool suspect =
      !hold_.opened() && content != nullptr && !compared_opening_ && !joins_ &&
      content->vouched() > 0 &&
      state_.fixed_outputs.recurs(lane(), job_.sender.system_prompt, content->kept);
  return hold_.releasable(*reading_, {can_act, suspect}, Clock::now());
}

void Attempt::hang_up() {
  call_.reset();
  intake_.reset();
  occupation_.reset();
  answered_ = ended_ = true;
}

void Attempt::look_for_fixed_output() {
  const Text* content = answer().plain_content();
  if (content == nullptr || own_flag_ || compared_whole_ || joins_) return;
  const bool whole = answer().concluded() || content->bytes >= FixedOutputs::kComparedBytes;
  if (!whole && (compared_opening_ || content->bytes < FixedOutputs::kOpeningBytes)) return;
  (whole ? compared_whole_ : compared_opening_) = true;
  const Question& question = job_.question;
  if (state_.fixed_outputs.is_fixed({lane(), question.prompts.front(), job_.sender.system_prompt,
                                     question.last_turn, content->kept, whole})) {
    own_flag_ = {"fixed_output"};
  }
}

bool Attempt::failed() const {
  return problem_ || !served() || (readable() && answer().failure != Failure::kNone);
}

bool Attempt::broke_down() const {
  if (!readable()) return head_.status == 500;
  return (problem_ && problem_->code != "shutting_down" && !reading_->gave_up()) ||
         answer().failure == Failure::kOfServer;
}

const Text* Attempt::flagged_text() const { return readable() ? answer().flagged_text() : nullptr; }

const Flag* Attempt::flag() const {
  if (const Text* text = flagged_text(); text != nullptr && text->flag) return &*text->flag;
  return own_flag_ ? &*own_flag_ : nullptr;
}

bool Attempt::judged() const {
  return flagged() || (readable() && answer().concluded() && answer().recognised());
}

bool Attempt::lost_in_part() const {
  if (!readable()) return !failed() && !job_.unread;
  return reading_->gave_up() || answer().lost_events || (read_all_ && !failed() && !judged());
}

}  // namespace cled::proxy

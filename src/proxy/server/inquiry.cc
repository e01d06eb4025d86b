#include "proxy/server/inquiry.h"

namespace cled::proxy {
namespace {

// What stands before the route in the client's path, less any "/v1".
std::string_view root_of(std::string_view path) {
  const Format* format = format_at(path);
  path = path.substr(0, format != nullptr ? path.rfind(format->path_end) : 0);
  return path.substr(0, path.size() - (path.ends_with("/v1") ? 3 : 0));
}

bool refuses_a_field(unsigned status) { return status == 400 || status == 422; }

}  // namespace

Inquiry::Inquiry(Session& session, const Job& job, ReplicaPtr upstream)
    : session_(session), job_(job), upstream_(std::move(upstream)), ways_{{job.draft()}} {
  ask(true);
}

Inquiry::Inquiry(Session& session, const Job& job, ReplicaPtr upstream, const Repair& repair,
                 const Attempt& first)
    : session_(session),
      job_(job),
      upstream_(std::move(upstream)),
      shunned_(first.source()),
      is_rerun_(true),
      varies_(repair.is_for_a_loop() && upstream_ == first.upstream()),
      shown_(repair.shown()) {
  const Backend backend = backend_for(server(), job.format);
  write_then(
      [this, &repair, backend] {
        for (Way& way : repair.ways_at(backend, job_.draft())) ways_.push_back(std::move(way));
      },
      [this, &repair, backend] { begin_rerun(backend, repair.tokens_in_doubt()); });
}

void Inquiry::begin_rerun(Backend backend, bool tokens_in_doubt) {
  counts_tokens_ = tokens_in_doubt && is_self_hosted(backend) && backend != Backend::kOllama &&
                   !ways_.empty() &&
                   (ways_.front().join == Join::kContinues || ways_.front().join == Join::kFollows);
  if (counts_tokens_) {
    const std::string& model = server().model.empty() ? job_.question.model : server().model;
    aside_ = call("/tokenize", tokenize_request(model, shown_));
  } else {
    take_next_way();
  }
}

std::unique_ptr<Call> Inquiry::call(std::string_view route, std::optional<std::string> body) {
  const Head& asked = session_.client.request().head;
  Head moved;
  if (!route.empty()) {
    moved = asked;
    moved.target.replace(0, asked.path().size(), std::string(root_of(asked.path())).append(route));
    // Anthropic's clients have a header of their own, which other routes may not read.
    if (const std::string key(asked.get("x-api-key"));
        !key.empty() && asked.get("Authorization").empty())
      moved.set("Authorization", "Bearer " + key);
  }
  Head head = route.empty() ? server().address(asked) : server().address(moved, true);
  const std::string_view as_it_came = session_.client.request().body;
  head.set("Content-Length", std::to_string(body ? body->size() : as_it_came.size()));
  if (!job_.unread) head.set("Accept-Encoding", "identity");
  if (is_rerun_) head.erase("Idempotency-Key");  // It would replay the first answer.
  auto made = std::make_unique<Call>(session_.client, session_.connections, server().origin,
                                     session_.state.settings.timeout);
  if (body) {
    made->start_with_own(std::move(head), std::move(*body), !job_.question.has_effects);
  } else {
    made->start(std::move(head), as_it_came, !job_.question.has_effects);
  }
  return made;
}

void Inquiry::write_then(std::function<void()> writing, std::function<void()> next) {
  if (session_.client.request().body.size() > 4 * kHeavyBytes) {
    writing_ = std::move(writing);
    after_writing_ = std::move(next);
  } else {
    writing();
    next();
  }
}

void Inquiry::take_written() {
  writing_ = nullptr;
  std::exchange(after_writing_, nullptr)();
}

void Inquiry::send(Draft request, std::function<void(std::unique_ptr<Call>)> take) {
  if (!server().model.empty()) request.set("model", json_string(server().model));
  if (!request.changed()) return take(call(std::string_view(), std::nullopt));
  const Format* format = &request.format();
  std::string_view route;
  if (format != &job_.format) route = format == &kChat ? "/v1/chat/completions" : format->path_end;
  write_then(
      [this, request = std::move(request)] { written_ = request.body(); },
      [this, route, take = std::move(take)] { take(call(route, std::exchange(written_, {}))); });
}

void Inquiry::take_next_way() {
  settled_ = ways_.empty();
  if (settled_) return;
  dropped_extras_ = false;
  if (const std::optional<Draft>& rendering = ways_.front().rendering) {
    send(*rendering, [this](std::unique_ptr<Call> sent) { aside_ = std::move(sent); });
  } else {
    ask(true);
  }
}

void Inquiry::ask(bool with_extras) {
  const Way& way = ways_.front();
  Draft request = way.request;
  if (way.join == Join::kContinues || way.join == Join::kFollows)
    spend_tokens(request, shown_.tokens());
  has_extras_ = with_extras && session_.state.bypass.add_to(request, server(), job_.question,
                                                            job_.sender.credentials, is_rerun_);
  // A run that must repeat the text shown needs the same luck.
  if (with_extras && varies_ && way.join != Join::kRepeats) {
    has_extras_ |= vary_sampling(request, server().backend, session_.state.settings);
  }
  const Format* format = &request.format();
  send(std::move(request), [this, format, join = way.join](std::unique_ptr<Call> sent) {
    attempt_ = std::make_unique<Attempt>(session_.state, job_, upstream_, std::move(sent), *format,
                                         join ? std::make_unique<Seam>(shown_, *join) : nullptr);
  });
}

// If it fails, the request itself will show why.
bool Inquiry::poll_aside() {
  std::string reply;
  try {
    if (!aside_->poll()) return false;
    if (!aside_->done() && aside_->response().body.size() <= kMaxReplyBytes) return true;
    reply = std::move(aside_->response().body);
  } catch (const CallFailed&) {
    reply.clear();
  }
  aside_.reset();
  if (std::exchange(counts_tokens_, false)) {
    read_json(reply, [this](Json root) { take_token_count(root, shown_); });
    take_next_way();
    return true;
  }
  bool can_continue = true;
  read_json(reply, [&](Json root) {
    can_continue = adapt_to_rendering(ways_.front(), root, job_.question);
  });
  if (can_continue) {
    ask(true);
  } else {
    ways_.pop_front();
    take_next_way();
  }
  return true;
}

// cled cannot choose behind a balancer, but it can turn a reply down.
bool Inquiry::asks_the_balancer_again() {
  constexpr int kMostTries = 4;
  const ReplicaPtr& source = attempt_->source();
  return source != upstream_ && (source->out || source == shunned_) && !job_.question.has_effects &&
         job_.question.continues.empty() && job_.mode != Mode::kObserve &&
         balancer_tries_++ < (source->out ? kMostTries : 2);
}

bool Inquiry::poll() {
  if (awaits_writing()) return true;
  if (aside_) return poll_aside();
  if (!attempt_ || !attempt_->poll()) return false;
  if (settled_ || !attempt_->answered()) return true;
  const unsigned status = attempt_->head().status;
  if (asks_the_balancer_again()) {
    ask(!dropped_extras_);
  } else if (refuses_a_field(status) && has_extras_) {
    dropped_extras_ = true;
    ask(false);
  } else if ((refuses_a_field(status) || status == 404) && ways_.size() > 1) {
    ways_.pop_front();
    take_next_way();
  } else {
    settled_ = true;
    Routing& routing = job_.pool().routing;
    if ((status == 401 || status == 403) && upstream_->role != Replica::Role::kFallback)
      routing.note_refused_key();
    if (!attempt_->served()) return true;
    State& state = session_.state;
    routing.note_served(upstream_, job_.question, job_.sender, Clock::now());
    if (dropped_extras_)
      state.bypass.note_refusal(server(), job_.question, job_.sender.credentials);
  }
  return true;
}

Clock::time_point Inquiry::deadline() const {
  if (aside_) return aside_->deadline();
  return attempt_ ? attempt_->deadline() : Clock::time_point::max();
}

Clock::time_point Inquiry::last_heard() const { return attempt_ ? attempt_->last_heard() : begun_; }

void Inquiry::hang_up() {
  writing_ = nullptr;
  aside_.reset();
  if (attempt_) attempt_->hang_up();
  settled_ = true;
}

}  // namespace cled::proxy

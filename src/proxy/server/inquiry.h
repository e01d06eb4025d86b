#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>

#include "proxy/policy/repair.h"
#include "proxy/server/attempt.h"

namespace cled::proxy {

// Gets one upstream to answer a job: it asks what must be known first, and then tries the ways to
// ask until the server takes one.
class Inquiry {
 public:
  // For a first answer.
  Inquiry(Session& session, const Job& job, ReplicaPtr upstream);
  // For a re-run, at an upstream where the repair is possible. `first` gave what went wrong.
  // `repair` must outlive it.
  Inquiry(Session& session, const Job& job, ReplicaPtr upstream, const Repair& repair,
          const Attempt& first);

  // As those of Attempt.
  bool poll();
  [[nodiscard]] Clock::time_point deadline() const;
  [[nodiscard]] Clock::time_point last_heard() const;

  // Rewriting a large request would take long, so poll() leaves it: for write(), which any thread
  // may call while nothing else uses the inquiry, and then for take_written().
  [[nodiscard]] bool awaits_writing() const { return writing_ != nullptr; }
  void write() { writing_(); }
  void take_written();

  [[nodiscard]] const ReplicaPtr& upstream() const { return upstream_; }
  // The latest, or null.
  [[nodiscard]] Attempt* attempt() const { return attempt_.get(); }
  // Whether attempt() has answered and is the last, or there will be none.
  [[nodiscard]] bool settled() const { return settled_; }
  void hang_up();

 private:
  [[nodiscard]] const Upstream& server() const { return upstream_->upstream; }
  // `route` and `body` are empty for the client's own.
  std::unique_ptr<Call> call(std::string_view route, std::optional<std::string> body);
  // Does both at once, unless the request is large.
  void write_then(std::function<void()> writing, std::function<void()> next);
  void send(Draft request, std::function<void(std::unique_ptr<Call>)> take);
  void begin_rerun(Backend backend, bool tokens_in_doubt);
  void take_next_way();
  void ask(bool with_extras);
  bool poll_aside();
  bool asks_the_balancer_again();

  Session& session_;
  const Job& job_;
  ReplicaPtr upstream_;
  ReplicaPtr shunned_;  // Its reply went wrong.
  int balancer_tries_ = 1;
  bool is_rerun_ = false;
  bool varies_ = false;
  bool counts_tokens_ = false;
  Shown shown_;
  std::deque<Way> ways_;         // The one under way first.
  std::unique_ptr<Call> aside_;  // It counts tokens, or renders the way under way.
  std::function<void()> writing_;
  std::function<void()> after_writing_;
  std::string written_;
  std::unique_ptr<Attempt> attempt_;
  bool has_extras_ = false;  // Fields of cled's, which older servers and models refuse.
  bool dropped_extras_ = false;
  bool settled_ = false;
  Clock::time_point begun_ = Clock::now();
};

}  // namespace cled::proxy

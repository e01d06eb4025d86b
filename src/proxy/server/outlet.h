#pragma once

#include <memory>
#include <optional>
#include <string>

#include "proxy/server/account.h"

namespace cled::proxy {

// The client's side of an exchange: one response, whichever replies it is made of.
class Outlet {
 public:
  Outlet(Session& session, const Job& job);

  // The attempt's head, with cled's verdict so far.
  [[nodiscard]] Head marked(Head head, const Attempt& attempt, Result result, bool ran_again) const;
  // Queues the head, from marked(). After it, an error can only be an event.
  void begin(Head head, const Attempt& attempt);

  // These queue a part of the body.
  void pass(Attempt& attempt, std::size_t frames);
  void fail(const Problem& problem) { queued_ += writer_->error(problem); }
  void keep_alive() { queued_ += writer_->keep_alive(); }

  [[nodiscard]] bool begun() const { return begun_; }
  [[nodiscard]] bool has_queued() const { return has_head_queued_ || !queued_.empty(); }
  // When the client will have heard nothing for too long.
  [[nodiscard]] Clock::time_point keep_alive_due() const;
  Task<> flush(bool last);

 private:
  Session& session_;
  const Job& job_;
  std::unique_ptr<Writer> writer_;
  std::string queued_;
  Clock::time_point last_sent_ = Clock::now();
  bool begun_ = false;
  bool has_head_queued_ = false;
  bool has_text_ = false;
  bool noted_home_ = false;
};

}  // namespace cled::proxy

#pragma once

#include <optional>

#include "cled/error.h"
#include "proxy/http/client.h"
#include "proxy/http/pool.h"

namespace cled::proxy {

// The message completes "the upstream failed: ".
class CallFailed : public Error {
 public:
  enum class Cause { kUnreachable, kTimeout, kBroken, kShutdown };

  CallFailed(Cause why, const std::string& message) : Error(message), cause(why) {}

  Cause cause;
};

// One request to an upstream, on a client's behalf. The tasks throw CallFailed, or ClientGone.
// Destroying it before the response has ended drops the connection, which cancels a generation.
class Call {
 public:
  Call(Client& client, Pool& pool, Clock::duration patience)
      : client_(client), pool_(pool), patience_(patience) {}
  Call(const Call&) = delete;
  ~Call();

  // Until response() has a head. A repeatable request is sent again if an idle connection turns
  // out to have been closed.
  Task<> ask(const Head& head, const std::string& body, bool repeatable);
  // The same, with the client's body as it arrives.
  Task<> upload(const Head& head);
  [[nodiscard]] Incoming& response() { return *response_; }
  [[nodiscard]] bool done() const { return response_->state == Incoming::State::kDone; }

  // Until more of the body waits in response(), or it is done, or the deadline.
  Task<> read_body(Clock::time_point deadline);
  // After a 101: copies bytes both ways until either side ends.
  Task<> tunnel();

 private:
  [[nodiscard]] bool has_head() const { return response_->has_head; }
  Task<> connect();
  Task<> write(std::string bytes);
  Task<> read_head(bool to_head_request);
  Task<> wait(Clock::time_point limit, Clock::time_point wake);

  Client& client_;
  Pool& pool_;
  Clock::duration patience_;
  std::shared_ptr<Socket> socket_;
  std::optional<Incoming> response_;
  bool sent_all_ = false;
};

}  // namespace cled::proxy

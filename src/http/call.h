#pragma once

#include <optional>

#include "calls/call.h"
#include "cled/error.h"
#include "http/client.h"
#include "http/connections.h"

namespace cled::serving {

class CallFailed : public Error, public CallFailure {
 public:
  CallFailed(Cause why, const std::string& words) : Error(words), CallFailure{why, words} {}
};

// One request to an upstream. It works in the background and wakes the
// caller, so one coroutine can poll several calls. Everything that moves it on throws
// CallFailed, and the tasks also ClientGone.
// Destroying it before the response has ended drops the connection, which cancels a generation.
class Call {
 public:
  Call(Caller& caller, Connections& connections, Origin origin, Duration patience)
      : caller_(caller),
        connections_(connections),
        origin_(std::move(origin)),
        patience_(patience) {}
  Call(const Call&) = delete;
  ~Call();

  // A repeatable request is sent again if an idle connection turns out to have been closed. Any
  // other gets a connection of its own. `body` must outlive the call.
  void start(Head head, std::string_view body, bool repeatable);
  void start_with_own(Head head, std::string body, bool repeatable);
  // Does what needs no waiting. Returns whether the head, more of the body or its end has come.
  bool poll();
  // When to poll again, unless the caller is woken first.
  [[nodiscard]] Time deadline() const;

  [[nodiscard]] bool has_head() const { return stage_ == Stage::kBody; }
  // Requires has_head().
  [[nodiscard]] Incoming& response() { return *response_; }
  [[nodiscard]] bool done() const {
    return has_head() && response_->state == Incoming::State::kDone;
  }

  // Until poll() has something to tell.
  Task<> advance(Client& client);
  // In place of start(): sends the client's body as it arrives.
  Task<> upload(Client& client, const Head& head);
  // After a 101: copies bytes both ways until either side ends.
  Task<> tunnel(Client& client);

 private:
  enum class Stage { kConnecting, kSending, kHead, kBody };

  void connect();
  void send();
  std::string_view next_slice();
  bool poll_request();
  bool poll_head();
  bool poll_body();
  void require_time(Time limit) const;

  Caller& caller_;
  Connections& connections_;
  Origin origin_;
  Duration patience_;
  std::shared_ptr<Socket> socket_;
  Stage stage_ = Stage::kConnecting;
  Time since_;  // The stage began, or the body last grew.
  // The request, while it may have to be sent.
  std::string start_;
  std::string own_body_;
  std::string_view body_;
  std::size_t body_sent_ = 0;
  bool may_repeat_ = false;
  bool keeps_connection_ = true;
  bool only_connects_ = false;
  Incoming::Kind kind_ = Incoming::Kind::kResponse;
  std::optional<Incoming> response_;
  bool sent_all_ = false;
};

}  // namespace cled::serving

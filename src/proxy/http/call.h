#pragma once

#include <optional>

#include "proxy/http/call_failed.h"
#include "proxy/http/client.h"
#include "proxy/http/connections.h"

namespace cled::proxy {

// One request to an upstream. It works in the background and rings the
// caller's bell, so one coroutine can poll several calls. Everything that moves it on throws
// CallFailed, and the tasks also ClientGone.
// Destroying it before the response has ended drops the connection, which cancels a generation.
class Call {
 public:
  Call(Caller& caller, Connections& connections, Origin origin, Clock::duration patience)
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
  // In place of start(): poll() then tells only whether the server can be reached.
  void knock();
  // Does what needs no waiting. Returns whether the head, more of the body or its end has come.
  bool poll();
  // When to poll again, unless the bell rings first.
  [[nodiscard]] Clock::time_point deadline() const;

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
  void require_time(Clock::time_point limit) const;

  Caller& caller_;
  Connections& connections_;
  Origin origin_;
  Clock::duration patience_;
  std::shared_ptr<Socket> socket_;
  Stage stage_ = Stage::kConnecting;
  Clock::time_point since_;  // The stage began, or the body last grew.
  // The request, while it may have to be sent.
  std::string start_;
  std::string own_body_;
  std::string_view body_;
  std::size_t body_sent_ = 0;
  bool may_repeat_ = false;
  bool keeps_connection_ = true;
  bool only_knocks_ = false;
  Incoming::Kind kind_ = Incoming::Kind::kResponse;
  std::optional<Incoming> response_;
  bool sent_all_ = false;
};

}  // namespace cled::proxy

#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "calls/head.h"

// A call to a server as plain data. Logic asks for calls and is told what came of them; http/
// makes them, and so does the simulation.
namespace cled::serving {

using Time = std::chrono::steady_clock::time_point;
using Duration = Time::duration;
using CallId = std::uint64_t;

// Where a server listens.
struct Origin {
  std::string host;
  std::string port;
  bool is_secure = false;
  std::string address{};  // To connect to, if the host's name stands for many.

  auto operator<=>(const Origin&) const = default;  // NOLINT(modernize-use-nullptr)
};

struct Request {
  Origin origin;
  Head head;
  std::string body{};
  std::string_view clients_body{};  // Sent in its place, so that a large one is not copied.
  bool repeatable = true;           // It may be sent again if an idle connection was closed.
  bool inflates = true;             // A compressed reply is to arrive plain.
};

struct CallFailure {
  enum class Cause { kUnreachable, kTimeout, kBroken, kShutdown, kNoDescriptors };

  Cause cause;
  std::string message;  // It completes "the upstream failed: ".

  // Otherwise it says nothing of the server.
  [[nodiscard]] bool is_the_servers() const { return cause <= Cause::kBroken; }
};

struct StartCall {
  CallId call;
  Request request;
};

// Drops the connection, which cancels a generation. No event of the call follows.
struct CancelCall {
  CallId call;
};

// What has come since the call's last event. After its end or a failure there is none.
struct CallEvent {
  CallId call = 0;
  std::optional<Head> head{};
  std::string bytes{};
  bool ended = false;
  std::optional<CallFailure> failure{};
};

// All that came of a call.
struct Reply {
  Head head;
  std::string body;
  std::optional<CallFailure> failure;

  [[nodiscard]] bool ok() const { return !failure && head.status == 200; }
  // Whether the server took the request, and then failed.
  [[nodiscard]] bool broke() const {
    return failure ? failure->is_the_servers() && failure->cause != CallFailure::Cause::kUnreachable
                   : head.status == 500;
  }
};

}  // namespace cled::serving

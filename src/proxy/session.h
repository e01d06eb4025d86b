#pragma once

#include <functional>

#include "http/client.h"
#include "http/connections.h"
#include "proxy/state.h"
#include "wire/format.h"

namespace cled::serving {

// How a connection came in.
enum class Entry {
  kClient,
  kAdmin,    // By the port for metrics and the page.
  kSurplus,  // Past the limit on connections.
};

// What a request is served with.
struct Session {
  State& state;
  Connections& connections;  // This thread's.
  Client& client;
  Entry entry;
  RequestIds ids{};
};

// Of a body, or of a reply: from here on, reading it takes more than a millisecond or two.
inline constexpr std::size_t kHeavyBytes = 64 << 10;

// Runs `work` on another thread, while this one serves other clients. It may throw.
Task<> in_background(State& state, const std::function<void()>& work);

// A whole reply, for cled itself.
Task<Reply> fetch(Session& session, Request request, Duration patience);

// Thrown before a response has begun, to answer with an error of the route's own format.
struct Refusal : std::exception {
  Refusal(unsigned status, std::string_view code, std::string message)
      : problem{status, code, std::move(message)} {}

  Problem problem;
};

// Sends the problem in the way of the client's API. `head` brings further headers.
Task<> respond_with(Client& client, const Problem& problem, const Head& head);

// Answers the client's requests until the connection ends.
Task<> serve(Session& session);

}  // namespace cled::serving

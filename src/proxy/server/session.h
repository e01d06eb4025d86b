#pragma once

#include <vector>

#include "proxy/http/client.h"
#include "proxy/http/pool.h"
#include "proxy/server/state.h"
#include "proxy/wire/format.h"

namespace cled::proxy {

// What a request is served with.
struct Session {
  State& state;
  std::vector<Pool>& pools;  // This thread's, one an upstream.
  Client& client;
  bool one_too_many;
};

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

}  // namespace cled::proxy

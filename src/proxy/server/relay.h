#pragma once

#include "proxy/http/call.h"
#include "proxy/server/session.h"

// What cled does not read.
namespace cled::proxy {

// Passes the request to an upstream and its response back, with the headers of `marks` added.
Task<> relay_request(Session& session, std::size_t upstream, const Head& marks);

// To the primary, or to wherever the stored response is that the path names.
Task<> relay_other_route(Session& session);

// If the upstream breaks off, so does the response, which the client can tell from its framing.
Task<> relay_response(Session& session, std::size_t upstream, Call& call, Head head);

}  // namespace cled::proxy

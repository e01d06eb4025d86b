#pragma once

#include "proxy/http/call.h"
#include "proxy/server/session.h"

// What cled does not read.
namespace cled::proxy {

// Passes the request to the first of these upstreams that can be reached, and its response back,
// with the headers of `marks` added.
Task<> relay_request(Session& session, const ServedPool& served, Replicas upstreams,
                     const Head& marks);

// If the upstream breaks off, so does the response, which the client can tell from its framing.
Task<> relay_response(Session& session, const Replica& upstream, Call& call, Head head);

}  // namespace cled::proxy

#pragma once

#include "http/call.h"
#include "proxy/session.h"

// What cled does not read.
namespace cled::serving {

// Passes the request to the first of these upstreams that can be reached, and its response back,
// with the headers of `marks` added. If it `seeks` something stored, a 404 also leads to the next.
Task<> relay_request(Session& session, const ServedPool& served, Replicas upstreams,
                     const Head& marks, bool seeks = false);

}  // namespace cled::serving

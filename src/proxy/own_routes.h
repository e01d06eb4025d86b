#pragma once

#include "proxy/session.h"

namespace cled::serving {

struct OwnRoute;

// Null for what belongs to the upstream. Throws Refusal for what belongs to the other port.
const OwnRoute* own_route(const Session& session);

// The body has arrived. Throws Refusal.
Task<> serve_own_route(Session& session, const OwnRoute& route);

}  // namespace cled::serving

#pragma once

#include "proxy/server/session.h"

// Finds the upstream for a request that generates nothing.
namespace cled::proxy {

// Whether the body must be read whole to choose among several pools.
bool may_name_a_model(const Incoming& request);

Task<> relay_other_route(Session& session);

}  // namespace cled::proxy

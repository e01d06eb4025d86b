#pragma once

#include "proxy/session.h"

// Finds the upstream for a request that generates nothing.
namespace cled::serving {

// A fallback with a key of its own checks nobody's, so a member must. Throws Refusal.
Task<> require_key_for_stored(Session& session, std::string_view id);

Task<> relay_other_route(Session& session);

}  // namespace cled::serving

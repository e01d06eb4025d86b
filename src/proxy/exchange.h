#pragma once

#include "proxy/session.h"

namespace cled::serving {

// The paper's Fig. 8 for one request, whose body has arrived: ask, check, ask once more if the
// answer is flagged, and deliver.
Task<> guard_request(Session& session);

}  // namespace cled::serving

#pragma once

#include "proxy/server/session.h"

namespace cled::proxy {

// The paper's Fig. 8 for one request, whose body has arrived: ask, check, ask once more if the
// answer is flagged, and deliver.
Task<> guard_request(Session& session, const Format& format);

}  // namespace cled::proxy

#pragma once

#include "proxy/server/session.h"

namespace cled::proxy {

struct Page {
  Head head;
  std::string body;
};

// Throws Refusal.
using OwnRoute = Page (*)(const Session& session);

// Null for what belongs to the upstream.
OwnRoute own_route(const Head& request);

}  // namespace cled::proxy

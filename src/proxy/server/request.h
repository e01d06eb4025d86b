#pragma once

#include <optional>

#include "proxy/server/session.h"

namespace cled::proxy {

// The client's choice for this request, or else the operator's. Throws Refusal.
Sensitivity sensitivity_of(const Session& session, std::string_view model);

// The client's X-Request-Id if it is plain, or else a new one; and the trace of its `traceparent`.
RequestIds ids_of(const Head& request);

// The pool for this model. Throws Refusal.
std::shared_ptr<const ServedPool> pool_of(const Session& session, std::string_view model);

// Empty if the body is not JSON. Throws Refusal if it is past a limit.
std::optional<records::JsonDocument> json_body_of(const Session& session);

}  // namespace cled::proxy

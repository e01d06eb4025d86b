#pragma once

#include <optional>

#include "proxy/session.h"

namespace cled::serving {

// The client's choice for this request, or else the operator's. Throws Refusal.
Sensitivity sensitivity_of(const Session& session, std::string_view model);

std::uint64_t random_number();

// The client's X-Request-Id if it is plain, or else a new one; and the trace of its `traceparent`.
RequestIds ids_of(const Head& request);

// The pool for this model. Throws Refusal.
std::shared_ptr<const ServedPool> pool_of(const Session& session, std::string_view model);

// Empty if the body is not JSON. Throws Refusal if it is past a limit.
std::optional<records::JsonDocument> json_body_of(const Session& session);

// Empty unless it asks for an answer. `json` is its body, and must outlive it. Throws Refusal.
std::optional<ClientRequest> client_request_of(const Session& session,
                                               const records::JsonDocument& json);

}  // namespace cled::serving

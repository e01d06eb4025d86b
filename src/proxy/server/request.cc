#include "proxy/server/request.h"

#include "base/utf8.h"

namespace cled::proxy {

Sensitivity sensitivity_of(const Session& session, std::string_view model) {
  try {
    return session.state.budgets.of_request(model,
                                            session.client.request().head.get("X-Cled-Budget"));
  } catch (const Error& error) {
    throw Refusal(400, "bad_budget", error.what());
  }
}

std::optional<records::JsonDocument> json_body_of(const Session& session) {
  try {
    return records::JsonDocument(without_byte_order_mark(session.client.request().body));
  } catch (const records::JsonLimitError& error) {
    throw Refusal(400, "request_too_complex", std::string("the body is ") + error.what());
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace cled::proxy

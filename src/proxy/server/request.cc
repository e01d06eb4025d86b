#include "proxy/server/request.h"

#include <fmt/format.h>

#include <random>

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

RequestIds ids_of(const Head& request) {
  constexpr std::size_t kTraceDigits = 32;
  RequestIds ids;
  const std::string_view given = request.get("X-Request-Id");
  thread_local std::mt19937_64 chance(std::uint64_t{std::random_device{}()} << 32 |
                                      std::random_device{}());
  ids.request = is_plain_name(given) ? std::string(given) : fmt::format("{:016x}", chance());
  // As in 00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01.
  const std::string_view parent = request.get("traceparent");
  if (parent.find('-') == 2 && parent.find_first_not_of("0123456789abcdef", 3) == 3 + kTraceDigits)
    ids.trace = parent.substr(3, kTraceDigits);
  return ids;
}

std::shared_ptr<const ServedPool> pool_of(const Session& session, std::string_view model) {
  auto pool = session.state.fleet.pool_for(model);
  if (!pool)
    throw Refusal(404, "model_not_found",
                  "no pool serves this model; GET /v1/models lists those that are served");
  return pool;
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

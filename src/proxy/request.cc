#include "proxy/request.h"

#include <fmt/format.h>

#include <boost/beast/core/string.hpp>
#include <random>

#include "base/utf8.h"

namespace cled::serving {
namespace {

bool opts_out(const Session& session) {
  const std::string_view value = session.client.request().head.get("X-Cled-Guard");
  const bool off = boost::beast::iequals(value, "off");
  if (!off && !value.empty() && !boost::beast::iequals(value, "on"))
    throw Refusal(400, "bad_request", "X-Cled-Guard must be on or off");
  return off && session.state.settings.allows_opt_out;
}

const Format* format_of(const Session& session, Json request) {
  const std::string_view path = session.client.request().head.path();
  if (is_invocation(path)) return format_of_invocation(request);
  if (path != "/completions") return format_at(path);
  // Outside /v1, llama.cpp has its own API under OpenAI's name too.
  const ReplicaPtr primary =
      pool_of(session, request["model"].text())->pool->health.upstreams()->front();
  const bool is_native = primary->backend == &backend_named("llama.cpp") &&
                         !primary->upstream.path_prefix.ends_with("/v1");
  return is_native ? &kLlamaCompletion : &kCompletions;
}

}  // namespace

std::uint64_t random_number() {
  thread_local std::mt19937_64 chance(std::uint64_t{std::random_device{}()} << 32 |
                                      std::random_device{}());
  return chance();
}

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
  ids.request = is_plain_name(given) ? std::string(given) : fmt::format("{:016x}", random_number());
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

std::optional<ClientRequest> client_request_of(const Session& session,
                                               const records::JsonDocument& json) {
  const Format* format = json.root().is_object() ? format_of(session, json.root()) : nullptr;
  if (format == nullptr) return std::nullopt;
  const State& state = session.state;
  const Incoming& incoming = session.client.request();
  Question question = format->read_request(json.root());
  const bool unread = opts_out(session) || question.wants_no_answer;
  const Mode mode = unread ? Mode::kObserve : state.settings.mode;
  judge::Checking checking{
      state.detector,
      state.budgets.of_each_choice(sensitivity_of(session, question.model), question.choices()),
      state.budgets.doubt()};
  if (mode != Mode::kObserve && state.settings.runaway_bytes > 0)
    checking.runaway_bytes = state.settings.runaway_bytes;
  auto served = pool_of(session, question.model);
  Sender sender(incoming.head, session.client.address(), json.root(), question);
  // No more of it is needed, and it may be most of the request.
  if (question.last_turn.size() > kHeavyBytes)
    both_ends(question.last_turn).swap(question.last_turn);
  return ClientRequest{
      *format,           incoming.head,     incoming.body,       json, std::move(question),
      std::move(sender), std::move(served), std::move(checking), mode, unread};
}

}  // namespace cled::serving

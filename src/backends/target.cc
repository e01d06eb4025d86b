#include "backends/target.h"

#include <fmt/format.h>

namespace cled::serving {

Request Target::request_to(std::string_view route, std::string body) const {
  Upstream keyed = upstream;
  if (!keyed.probe_key.empty()) keyed.key = keyed.probe_key;
  Head head;
  head.method = body.empty() ? "GET" : "POST";
  head.set("User-Agent", "cled-probe");
  Request request = keyed.request_to(route, std::move(head), std::move(body));
  if (!replica_header.empty()) request.head.set("X-Cled-Replica", upstream.name());
  return request;
}

bool Target::is_its_own(const Reply& reply) const {
  return replica_header.empty() || replica_named_in(reply.head, replica_header) == upstream.name();
}

// A balancer that does not follow X-Cled-Replica is asked until it has chosen this replica.
Job<Reply> Target::ask(std::string route, std::string body, int times_as_patient) {
  constexpr int kMostTries = 12;
  for (int tries = 0; tries < kMostTries; ++tries) {
    Job<Reply> call = dispatcher->fetch(request_to(route, body), patience * times_as_patient);
    Reply reply = co_await call;
    ++requests;
    const bool names_a_replica =
        reply.ok() || (reply.head.status == 500 && !reply.head.get(replica_header).empty());
    if (is_its_own(reply) || !names_a_replica) co_return reply;
  }
  Reply none;
  none.failure = CallFailure{CallFailure::Cause::kUnreachable, "the balancer never chose it"};
  co_return none;
}

Job<Reply> Target::list_models(Duration within) {
  Job<Reply> call = dispatcher->fetch(request_to("/v1/models", {}), within);
  Reply reply = co_await call;
  read_json(reply.ok() ? reply.body : "", [this](Json list) {
    upstream.backend = &backend_listing(list, *upstream.backend);
    models.clear();
    adapters.clear();
    for (const Json one : list["data"].items()) {
      if (one["id"].is_string())
        (one["parent"].present() ? adapters : models).emplace_back(one["id"].text());
      for (const Json size :
           {one["meta"]["n_ctx_train"], one["meta"]["n_ctx"], one["max_model_len"]})
        context_tokens = size.count().value_or(context_tokens);
    }
  });
  co_return reply;
}

records::JsonMembers Target::cache_bypass(std::string_view clients_salt) const {
  const auto& [name, value, within] = upstream.backend->bypass;
  if (name.empty()) return {};
  if (!within.empty()) return {{within, json_object({{name, std::string(value)}})}};
  if (!value.empty()) return {{name, std::string(value)}};
  return {{name, json_string(fmt::format("{}{:016x}", clients_salt.substr(0, 1000),
                                         dispatcher->chance.next()))}};
}

std::string problem_in(const Reply& reply) {
  if (reply.failure) return reply.failure->message;
  const unsigned status = reply.head.status;
  if (status == 401 || status == 403)
    return fmt::format("it answered {}; give it a key, as URL,probe-key-env=VARIABLE", status);
  if (status == 400 || status == 404 || status == 422)
    return fmt::format("it answered {}; check the URL and the model's name", status);
  return status == 200 ? "" : fmt::format("it answered {}", status);
}

}  // namespace cled::serving

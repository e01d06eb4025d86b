#include "proxy/server/other_routes.h"

#include <set>

#include "proxy/server/named_model.h"
#include "proxy/server/relay.h"
#include "proxy/server/request.h"

namespace cled::proxy {
namespace {

constexpr std::string_view kModelsPath = "/v1/models";

// Whether any replica will do.
bool is_stateless(std::string_view path) {
  constexpr std::array kEnds = {"/embeddings",   "/embedding",   "/embed",        "/rerank",
                                "/score",        "/classify",    "/pooling",      "/moderations",
                                "tokenize",      "/speech",      "/count_tokens", "/transcriptions",
                                "/translations", "/input_tokens"};
  return std::ranges::any_of(kEnds, [path](const char* end) { return path.ends_with(end); });
}

Task<> relay_about_response(Session& session, std::string_view id) {
  State& state = session.state;
  const Head& head = session.client.request().head;
  const std::string credentials = credentials_of(head);
  if (head.method == "DELETE") state.resumed_responses.forget(id, credentials);
  std::optional<std::string> resumed;
  if (head.method == "GET" && head.path().ends_with(id))
    resumed = state.resumed_responses.find(id, credentials);
  if (resumed) {
    Head found = response_head(200, "application/json");
    co_return co_await session.client.respond(std::move(found), std::move(*resumed));
  }
  const auto pools = state.fleet.pools();
  std::shared_ptr<const ServedPool> served = state.fleet.default_pool();
  Replicas upstreams = served->pool->routing.for_other_route(false);
  for (const auto& other : *pools) {
    if (const ReplicaPtr keeper = other->pool->routing.for_response(id, credentials)) {
      served = other;
      upstreams.assign(1, keeper);
    }
  }
  const Head no_marks;
  co_await relay_request(session, *served, std::move(upstreams), no_marks);
}

// Empty unless the pool shows its models to this client.
Task<std::string> models_at(Session& session, const ServedPool& served) {
  const ReplicaPtr upstream = served.pool->routing.for_other_route(true).front();
  // The request names no pool, so the key goes only to one that has accepted it before.
  const Head& asked = session.client.request().head;
  Head head = upstream->upstream.address(
      served.pool->routing.has_accepted(key_of(asked)) ? asked : without_keys(asked));
  head.set("Accept-Encoding", "identity");
  head.erase("Content-Length");
  Call call(session.client, session.connections, upstream->upstream.origin,
            std::chrono::seconds(5));
  try {
    call.start(std::move(head), {}, true);
    while (!call.done() && (!call.has_head() || call.response().body.size() < 64 * kHeavyBytes))
      co_await call.advance(session.client);
  } catch (const CallFailed&) {
    co_return std::string();
  }
  co_return call.response().head.status == 200 ? std::move(call.response().body) : std::string();
}

// Those that a request would bring to this pool.
void add_models(const Fleet& fleet, const ServedPool& served, Json list,
                std::vector<std::string>& models) {
  std::set<std::string_view> unlisted(served.settings.models.begin(), served.settings.models.end());
  for (const Json model : list["data"].items()) {
    const auto keeper = fleet.pool_for(model["id"].text());
    if (keeper && keeper->pool == served.pool) models.push_back(model.as_json());
    unlisted.erase(model["id"].text());
  }
  for (const std::string_view name : unlisted) {
    models.push_back(json_object({{"id", json_string(name)},
                                  {"object", R"("model")"},
                                  {"created", "0"},
                                  {"owned_by", json_string(served.settings.name)}}));
  }
}

// Empty if no pool answers.
Task<std::string> models_of_all(Session& session, const ServedPools& pools) {
  std::vector<std::string> models;
  for (const auto& served : pools) {
    const std::string reply = co_await models_at(session, *served);
    read_json(records::is_json(reply) ? reply : "{}",
              [&](Json list) { add_models(session.state.fleet, *served, list, models); });
  }
  co_return models.empty() ? std::string()
                           : R"({"object":"list","data":)" + json_array(models) + '}';
}

}  // namespace

Task<> require_key_for_stored(Session& session, std::string_view id) {
  const Head& asked = session.client.request().head;
  const auto pools = session.state.fleet.pools();
  for (const auto& served : *pools) {
    const ReplicaPtr keeper = served->pool->routing.for_response(id, credentials_of(asked));
    if (!keeper || keeper->role != Replica::Role::kFallback || keeper->upstream.key.empty())
      continue;
    const ReplicaPtr member = served->pool->routing.for_other_route(true).front();
    Head head = member->upstream.address(asked);
    head.method = "GET";
    head.target =
        head.target.substr(0, head.target.find("/responses")) + "/responses/" + std::string(id);
    head.erase("Content-Length");
    Call call(session.client, session.connections, member->upstream.origin,
              std::chrono::seconds(5));
    unsigned status = 0;
    try {
      call.start(std::move(head), {}, true);
      co_await call.advance(session.client);
      status = call.response().head.status;
    } catch (const CallFailed&) {
      status = 502;
    }
    if (status == 401 || status == 403 || status >= 500)
      throw Refusal(status, "invalid_api_key", "the upstream did not accept the key");
  }
}

Task<> relay_other_route(Session& session) {
  const Incoming& request = session.client.request();
  const std::string_view path = request.head.path();
  if (const std::string_view id = response_id_in(path); !id.empty()) {
    co_await require_key_for_stored(session, id);
    co_return co_await relay_about_response(session, id);
  }
  const auto pools = session.state.fleet.pools();
  const bool has_several = pools->size() > 1;
  if (has_several && request.head.method == "GET" && path == kModelsPath) {
    std::string models = co_await models_of_all(session, *pools);
    Head found = response_head(200, "application/json");
    if (!models.empty())
      co_return co_await session.client.respond(std::move(found), std::move(models));
  }
  std::optional<std::string> named = "";
  const std::function<void()> read = [&] { named = model_named_by(request.head, request.body); };
  if (has_several) co_await in_background(session.state, read);
  if (!named)
    throw Refusal(400, "model_unknown",
                  "cled cannot tell which model the request names; send it as JSON or a form, "
                  "plain or gzipped");
  const std::string& model = *named;
  const auto served = model.empty() ? session.state.fleet.default_pool() : pool_of(session, model);
  const bool generates = request.head.method == "POST" && format_at(path) != nullptr;
  Head marks;
  if (generates)
    marks.headers = {
        {"X-Cled-Verdict", "unchecked"}, {"X-Cled-Attempts", "1"}, {"X-Cled-Outcome", "unchecked"}};
  co_await relay_request(session, *served,
                         served->pool->routing.for_other_route(generates || is_stateless(path)),
                         marks);
}

}  // namespace cled::proxy

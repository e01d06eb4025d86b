#include "proxy/other_routes.h"

#include <set>

#include "backends/keys.h"
#include "proxy/named_model.h"
#include "proxy/relay.h"
#include "proxy/request.h"

namespace cled::serving {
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

std::string_view response_id_in(std::string_view path) {
  constexpr std::string_view kBefore = "/responses/";
  const std::size_t start = path.find(kBefore);
  if (start == std::string_view::npos) return {};
  path.remove_prefix(start + kBefore.size());
  path = path.substr(0, path.find('/'));
  return path == "compact" || path == "input_tokens" ? std::string_view() : path;
}

Task<> relay_about_response(Session& session, std::string_view id) {
  State& state = session.state;
  const std::string credentials = credentials_of(session.client.request().head);
  const auto pools = state.fleet.pools();
  std::shared_ptr<const ServedPool> served = state.fleet.default_pool();
  Replicas upstreams = served->pool->routing.for_other_route(false);
  for (const auto& other : *pools) {
    if (const ReplicaPtr keeper = other->pool->routing.keeper_of(id, credentials, Clock::now())) {
      served = other;
      upstreams.assign(1, keeper);
    }
  }
  const Head no_marks;
  co_await relay_request(session, *served, std::move(upstreams), no_marks, true);
}

// Empty unless the pool shows its models to this client.
Task<std::string> models_at(Session& session, const ServedPool& served) {
  const ReplicaPtr upstream = served.pool->routing.for_other_route(true).front();
  // The request names no pool, so the key goes only to one that has accepted it before.
  const Head& asked = session.client.request().head;
  Head head = upstream->upstream.address(
      served.pool->routing.has_accepted(key_of(asked), Clock::now()) ? asked : without_keys(asked));
  head.set("Accept-Encoding", "identity");
  head.erase("Content-Length");
  Request request{upstream->upstream.origin, std::move(head)};
  Reply reply = co_await fetch(session, std::move(request), std::chrono::seconds(5));
  co_return reply.ok() ? std::move(reply.body) : std::string();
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
  co_return models.empty()
      ? std::string()
      : json_object({{"object", json_string("list")}, {"data", json_array(models)}});
}

}  // namespace

Task<> require_key_for_stored(Session& session, std::string_view id) {
  const Head& asked = session.client.request().head;
  const auto pools = session.state.fleet.pools();
  for (const auto& served : *pools) {
    const ReplicaPtr keeper =
        served->pool->routing.keeper_of(id, credentials_of(asked), Clock::now());
    if (!keeper || keeper->role != Replica::Role::kFallback || keeper->upstream.key.empty())
      continue;
    const ReplicaPtr member = served->pool->routing.for_other_route(true).front();
    Head head = member->upstream.address(asked);
    head.method = "GET";
    head.target =
        head.target.substr(0, head.target.find("/responses")) + "/responses/" + std::string(id);
    head.erase("Content-Length");
    Request request{member->upstream.origin, std::move(head)};
    const Reply reply = co_await fetch(session, std::move(request), std::chrono::seconds(5));
    const unsigned status = reply.failure ? 502 : reply.head.status;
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
  // Balancers and Kubernetes are often set to ask the server's own route.
  if (path == "/health" && std::ranges::all_of(*pools, [](const auto& one) {
        return one->pool->health.usable().empty();
      }))
    throw Refusal(503, "not_ready", "no upstream is usable; cled's page says why");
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

}  // namespace cled::serving

#include "proxy/own_routes.h"

#include <fmt/core.h>

#include "fleet/checker.h"
#include "proxy/page.h"
#include "proxy/request.h"
#include "records/record.h"
#include "records/report_json.h"

namespace cled::serving {

struct Page {
  Head head;
  std::string body;
};

struct OwnRoute {
  std::string_view method;
  std::string_view path;
  Page (*make)(const Session& session);
  bool is_for_operators = false;  // It moves to their port, if there is one.
};

namespace {

constexpr std::size_t kMaxTextsToCheck = 10'000;

Page page_of(std::string_view type, std::string body, unsigned status = 200) {
  Page page{response_head(status, type), std::move(body)};
  page.head.set("Cache-Control", "no-store");
  return page;
}

Page front_page(const Session& /*session*/) {
  Page page = page_of("text/html; charset=utf-8", std::string(page_html()));
  page.head.set(
      "Content-Security-Policy",
      "default-src 'none'; connect-src 'self'; img-src data:; script-src 'unsafe-inline'; "
      "style-src 'unsafe-inline'");
  return page;
}

Page health_page(const Session& session) {
  return session.client.draining() ? page_of("text/plain", "draining\n", 503)
                                   : page_of("text/plain", "ok\n");
}

// With no traffic, nothing else would tell at once that a server has gone or hangs.
Task<bool> is_ready(Session& session) {
  constexpr std::chrono::milliseconds kLately{500};
  const auto pools = session.state.fleet.pools();
  for (const auto& served : *pools) {
    const Replicas usable = served->pool->health.usable();
    for (const ReplicaPtr& one : usable) {
      if (one->last_heard.load() + kLately > Clock::now()) co_return true;
      Request request = Target{nullptr, one->upstream, {}}.request_to("/v1/models", {});
      const Reply reply = co_await fetch(session, std::move(request), 4 * kLately);
      const std::string_view why = failure_of_health_check(reply);
      if (why.empty()) co_return true;
      const bool is_slow = reply.failure && reply.failure->cause == CallFailure::Cause::kTimeout;
      served->pool->health.note_failure(*one, !is_slow, why, Clock::now());
    }
  }
  co_return pools->empty();
}

// Autoscalers and endpoint pickers read those of the one server behind a sidecar.
Task<std::string> metrics_of_the_server(Session& session) {
  const auto pools = session.state.fleet.pools();
  if (pools->size() != 1 || pools->front()->settings.has_many()) co_return std::string();
  const ReplicaPtr server = pools->front()->pool->health.upstreams()->front();
  if (server->down ||
      !(server->backend.load()->has_metrics || pools->front()->settings.has_timer()))
    co_return std::string();
  // The scraper's key decides what it may see, and not the operator's.
  Upstream upstream = server->upstream;
  upstream.key.clear();
  upstream.gets_client_key = session.state.settings.key.empty();
  Head asked = session.client.request().head;
  asked.method = "GET";
  asked.erase("Accept");
  Request request = upstream.request_to("/metrics", std::move(asked), {});
  Reply reply = co_await fetch(session, std::move(request), std::chrono::seconds(2));
  const bool are_metrics = reply.ok() && mentions(reply.head.get("Content-Type"), "text/plain") &&
                           reply.body.find("\ncled_") == std::string::npos;
  co_return are_metrics ? std::move(reply.body) : std::string();
}

Page metrics_page(const Session& session) {
  return page_of("text/plain; version=0.0.4",
                 session.state.metrics.as_prometheus(session.state.fleet.status()));
}

Page counts_page(const Session& session) {
  return page_of("application/json", session.state.metrics.as_json(session.state.fleet.status()));
}

std::vector<Json> limited(std::vector<Json> texts) {
  if (texts.size() <= kMaxTextsToCheck) return texts;
  throw Refusal(
      413, "too_many_texts",
      fmt::format("the body is past the limit of {} texts; send them in parts", kMaxTextsToCheck));
}

Page check_texts(const Session& session) {
  const auto document = json_body_of(session);
  const Json root = document ? document->root() : Json();
  std::string reports;
  std::size_t index = 0;
  for (const Json record : root.is_array() ? limited(root.items()) : std::vector{root}) {
    if (!record["text"].is_string()) {
      throw Refusal(
          400, "bad_record",
          fmt::format(
              R"(record {} has no "text"; send JSON like {{"text": "..."}}, or a list of such)",
              index));
    }
    const Report report = session.state.detector.check(
        record["text"].text(),
        {sensitivity_of(session, record["model"].text()), record["prompt"].text(),
         records::channel_named(record["channel"].text())},
        {record["tokens"].count(), records::finish_reason_named(record["finish_reason"].text())});
    const Json id = record["id"];
    if (index > 0) reports += ", ";
    records::append_report(reports,
                           id.is_string() ? records::json_string(id.text())
                                          : std::to_string(id.count().value_or(index)),
                           report);
    ++index;
  }
  return page_of("application/json", (root.is_array() ? '[' + reports + ']' : reports) + '\n');
}

// LiteLLM cannot run a blocked request again, so a flag costs the answer, and only an operator who
// names a level wants that. It also sends the starts of streams, and blank content beside tool
// calls, so blanks pass.
Page litellm_guardrail(const Session& session) {
  const auto document = json_body_of(session);
  const Json call = document ? document->root() : Json();
  if (!call["input_type"].is_string())
    throw Refusal(400, "bad_request", "this route takes the calls of LiteLLM's generic guardrail");
  std::vector<Json> texts;
  std::size_t contents = 0;  // The others are arguments.
  if (call["input_type"].text() == "response") {
    texts = call["texts"].items();
    contents = texts.size();
    for (const Json tool : call["tool_calls"].items())
      texts.push_back(tool["function"]["arguments"]);
  }
  const std::string_view level = call["additional_provider_specific_params"]["level"].text();
  if (!level.empty() && level != "strict" && level != "budget")
    throw Refusal(400, "bad_request", "the guardrail's level must be strict or budget");
  const bool strict_only = level != "budget";
  const Sensitivity sensitivity = sensitivity_of(session, call["model"].text());
  std::size_t index = 0;
  for (const Json text : limited(std::move(texts))) {
    const Channel channel = index++ < contents ? Channel::kContent : Channel::kArguments;
    // As if a limit had ended it, since it may be only the start of a stream.
    const Report report = session.state.detector.check(text.text(), {sensitivity, {}, channel},
                                                       {.finish_reason = FinishReason::kLength});
    if (!(strict_only ? report.strict : report.corrupted()) ||
        report.reasons.front().kind == "empty")
      continue;
    session.state.log.warn(level.empty() ? "flagged" : "blocked",
                           ids_of(session.client.request().head),
                           {{"kind", report.reasons.front().kind}});
    if (level.empty()) break;
    return page_of(
        "application/json",
        json_object({{"action", json_string("BLOCKED")},
                     {"blocked_reason", json_string("cled: the answer looks corrupted: " +
                                                    report.reasons.front().kind)}}));
  }
  return page_of("application/json", R"({"action": "NONE"})");
}

constexpr std::array<OwnRoute, 7> kOwnRoutes = {{
    {"GET", "/", front_page, true},
    {"GET", "/healthz", health_page},
    {"GET", "/readyz", health_page},
    {"GET", "/metrics", metrics_page, true},
    {"GET", "/cled/counts", counts_page, true},
    {"POST", "/v1/check", check_texts},
    {"POST", "/beta/litellm_basic_guardrail_api", litellm_guardrail},
}};

}  // namespace

const OwnRoute* own_route(const Session& session) {
  const Head& request = session.client.request().head;
  const std::string_view method =
      request.method == "HEAD" ? std::string_view("GET") : request.method;
  const auto found = std::ranges::find(kOwnRoutes, request.path(), &OwnRoute::path);
  const OwnRoute* route = found != kOwnRoutes.end() && found->method == method ? &*found : nullptr;
  if (session.entry == Entry::kAdmin && route == nullptr)
    throw Refusal(404, "wrong_port", "this port has only cled's page, metrics and checks");
  if (session.entry != Entry::kAdmin && session.state.settings.admin_port && route != nullptr &&
      route->is_for_operators)
    throw Refusal(404, "wrong_port", "this is served on the port that --admin-port names");
  return route;
}

Task<> serve_own_route(Session& session, const OwnRoute& route) {
  Page page;
  const std::function<void()> make = [&] { page = route.make(session); };
  // Many short texts take as long as one long one, and a large fleet has many series.
  if (route.is_for_operators ||
      (route.method == "POST" && session.client.request().body.size() > kHeavyBytes / 8)) {
    co_await in_background(session.state, make);
  } else {
    make();
  }
  if (route.path == "/readyz" && !co_await is_ready(session))
    page = page_of("text/plain", "no usable upstream\n", 503);
  if (route.path == "/metrics") page.body += co_await metrics_of_the_server(session);
  co_await session.client.respond(std::move(page.head), std::move(page.body));
}

}  // namespace cled::serving

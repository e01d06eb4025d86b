#include "proxy/server/own_routes.h"

#include <fmt/core.h>

#include "proxy/server/attempt.h"
#include "proxy/server/page.h"
#include "proxy/server/request.h"
#include "records/record.h"
#include "records/report_json.h"

namespace cled::proxy {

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

// With no traffic, nothing else would tell that a server has gone or come.
Task<> knock_at_silent_upstreams(Session& session) {
  constexpr std::chrono::milliseconds kPatience{500};
  const auto pools = session.state.fleet.pools();
  for (const auto& served : *pools) {
    const auto upstreams = served->pool->health.upstreams();
    for (const ReplicaPtr& upstream : *upstreams) {
      if (upstream->down || upstream->sick) continue;
      if (upstream->last_heard.load() + kPatience > Clock::now()) co_return;
      Call call(session.client, session.connections, upstream->upstream.origin, kPatience * 4);
      try {
        call.knock();
        while (!call.poll()) co_await session.client.wait(call.deadline());
        co_return;
      } catch (const CallFailed& failure) {
        note_no_head(*served->pool, *upstream, failure);
      }
    }
  }
}

Page readiness_page(const Session& session) {
  const auto pools = session.state.fleet.pools();
  const bool has_usable = pools->empty() || std::ranges::any_of(*pools, [](const auto& served) {
                            return served->pool->health.has_usable();
                          });
  return has_usable ? health_page(session) : page_of("text/plain", "no usable upstream\n", 503);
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

// LiteLLM cannot run a blocked request again, so a false alarm costs the answer. It also sends the
// starts of streams, and blank content beside tool calls, so blanks pass.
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
  const bool strict_only = call["additional_provider_specific_params"]["level"].text() != "budget";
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
    session.state.log.warn("blocked", ids_of(session.client.request().head),
                           {{"kind", report.reasons.front().kind}});
    return page_of(
        "application/json",
        fmt::format(
            R"({{"action": "BLOCKED", "blocked_reason": "cled: the answer looks corrupted: {}"}})",
            report.reasons.front().kind));
  }
  return page_of("application/json", R"({"action": "NONE"})");
}

constexpr std::array<OwnRoute, 7> kOwnRoutes = {{
    {"GET", "/", front_page, true},
    {"GET", "/healthz", health_page},
    {"GET", "/readyz", readiness_page},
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
  if (route.make == readiness_page) co_await knock_at_silent_upstreams(session);
  Page page;
  const std::function<void()> make = [&] { page = route.make(session); };
  // Many short texts take as long as one long one, and a large fleet has many series.
  if (route.is_for_operators ||
      (route.method == "POST" && session.client.request().body.size() > kHeavyBytes / 8)) {
    co_await in_background(session.state, make);
  } else {
    make();
  }
  co_await session.client.respond(std::move(page.head), std::move(page.body));
}

}  // namespace cled::proxy

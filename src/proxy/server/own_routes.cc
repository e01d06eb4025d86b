#include "proxy/server/own_routes.h"

#include <fmt/core.h>

#include "base/embed.h"
#include "proxy/server/request.h"
#include "records/record.h"
#include "records/report_json.h"

CLED_EMBED(cled_proxy_page, "page.html");

namespace cled::proxy {
namespace {

constexpr std::size_t kMaxTextsToCheck = 10'000;

Page page_of(std::string_view type, std::string body, unsigned status = 200) {
  Page page{response_head(status, type), std::move(body)};
  page.head.set("Cache-Control", "no-store");
  return page;
}

Page front_page(const Session& /*session*/) {
  Page page = page_of("text/html; charset=utf-8", {cled_proxy_page, cled_proxy_page_end});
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

Page metrics_page(const Session& session) {
  return page_of("text/plain; version=0.0.4", session.state.metrics.as_prometheus());
}

Page counts_page(const Session& session) {
  return page_of("application/json", session.state.metrics.as_json());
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
    session.state.log.warn("blocked", {{"kind", report.reasons.front().kind}});
    return page_of(
        "application/json",
        fmt::format(
            R"({{"action": "BLOCKED", "blocked_reason": "cled: the answer looks corrupted: {}"}})",
            report.reasons.front().kind));
  }
  return page_of("application/json", R"({"action": "NONE"})");
}

}  // namespace

OwnRoute own_route(const Head& request) {
  const std::string_view path = request.path();
  if (request.method == "GET" || request.method == "HEAD") {
    if (path == "/") return front_page;
    if (path == "/healthz") return health_page;
    if (path == "/metrics") return metrics_page;
    if (path == "/cled/counts") return counts_page;
  } else if (request.method == "POST") {
    if (path == "/v1/check") return check_texts;
    if (path == "/beta/litellm_basic_guardrail_api") return litellm_guardrail;
  }
  return nullptr;
}

}  // namespace cled::proxy

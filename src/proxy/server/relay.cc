#include "proxy/server/relay.h"

#include "proxy/server/attempt.h"

namespace cled::proxy {
namespace {

// A shorter body is sent at once, over a pooled connection.
constexpr std::size_t kUploadBytes = 64 << 10;

void keep_upgrade(const Head& from, Head& to) {
  to.set("Connection", "Upgrade");
  to.set("Upgrade", from.get("Upgrade"));
}

}  // namespace

Task<> relay_response(Session& session, std::size_t upstream, Call& call, Head head) {
  Incoming& response = call.response();
  session.client.begin(std::move(head), response.length);
  try {
    while (true) {
      const bool last = call.done();
      std::string bytes = std::exchange(response.body, {});
      co_await session.client.send(std::move(bytes), last);
      if (last) break;
      co_await call.advance();
    }
    if (response.head.status == 101) co_await call.tunnel();
  } catch (const CallFailed& failure) {
    report_failure(session.state, upstream, failure);
  }
}

Task<> relay_request(Session& session, std::size_t upstream, const Head& marks) {
  Client& client = session.client;
  Incoming& request = client.request();
  co_await client.read_body(kUploadBytes);
  if (request.failed()) throw Refusal(400, "bad_request", "the body's chunks are malformed");
  const bool whole = request.state == Incoming::State::kDone;
  const bool upgrades = mentions(request.head.get("Upgrade"), "websocket");
  Head head = session.state.settings.upstreams[upstream].address(request.head);
  if (upgrades) keep_upgrade(request.head, head);
  if (request.length || (whole && !request.body.empty())) {
    head.set("Content-Length", std::to_string(request.length.value_or(request.body.size())));
  } else if (!whole) {
    head.set("Transfer-Encoding", "chunked");
  }

  Call call(client, session.pools[upstream], session.state.settings.timeout);
  std::optional<Problem> problem;
  try {
    if (whole) call.start(head, request.body, head.method == "GET" || head.method == "HEAD");
    if (!whole) co_await call.upload(head);
    co_await call.advance();
    if (call.response().head.status == 101 && !upgrades)
      throw CallFailed(CallFailed::Cause::kBroken, "it changed the protocol unasked");
  } catch (const CallFailed& failure) {
    problem = report_failure(session.state, upstream, failure);
  }
  if (problem) {
    co_await respond_with(client, *problem, marks);
    co_return;
  }
  Head response = call.response().head.forwarded();
  if (response.status == 101) keep_upgrade(call.response().head, response);
  for (const Header& mark : marks.headers) response.set(mark.name, mark.value);
  co_await relay_response(session, upstream, call, std::move(response));
}

Task<> relay_other_route(Session& session) {
  State& state = session.state;
  const Head& head = session.client.request().head;
  const std::string_view id = response_id_in(head.path());
  const Head no_marks;
  if (id.empty()) co_return co_await relay_request(session, 0, no_marks);
  const std::string credentials = credentials_of(head);
  if (head.method == "DELETE") state.resumed_responses.forget(id, credentials);
  std::optional<std::string> resumed;
  if (head.method == "GET" && head.path().ends_with(id))
    resumed = state.resumed_responses.find(id, credentials);
  if (resumed) {
    Head found = response_head(200, "application/json");
    co_await session.client.respond(std::move(found), std::move(*resumed));
  } else {
    co_await relay_request(session, state.routing.for_response(id, credentials), no_marks);
  }
}

}  // namespace cled::proxy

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
      co_await call.read_body(Clock::time_point::max());
    }
    if (response.head.status == 101) co_await call.tunnel();
  } catch (const CallFailed& failure) {
    report_failure(session.state, upstream, failure);
  }
}

Task<> relay_request(Session& session, const Head& marks) {
  Client& client = session.client;
  Incoming& request = client.request();
  co_await client.read_body(kUploadBytes);
  if (request.failed()) throw Refusal(400, "bad_request", "the body's chunks are malformed");
  const bool whole = request.state == Incoming::State::kDone;
  const bool upgrades = mentions(request.head.get("Upgrade"), "websocket");
  Head head = session.state.settings.upstreams.front().address(request.head);
  if (upgrades) keep_upgrade(request.head, head);
  if (request.length || (whole && !request.body.empty())) {
    head.set("Content-Length", std::to_string(request.length.value_or(request.body.size())));
  } else if (!whole) {
    head.set("Transfer-Encoding", "chunked");
  }

  Call call(client, session.pools.front(), session.state.settings.timeout);
  std::optional<Problem> problem;
  try {
    if (whole) co_await call.ask(head, request.body, head.method == "GET" || head.method == "HEAD");
    if (!whole) co_await call.upload(head);
    if (call.response().head.status == 101 && !upgrades)
      throw CallFailed(CallFailed::Cause::kBroken, "it changed the protocol unasked");
  } catch (const CallFailed& failure) {
    problem = report_failure(session.state, 0, failure);
  }
  if (problem) {
    co_await respond_with(client, *problem, marks);
    co_return;
  }
  Head response = call.response().head.forwarded();
  if (response.status == 101) keep_upgrade(call.response().head, response);
  for (const Header& mark : marks.headers) response.set(mark.name, mark.value);
  co_await relay_response(session, 0, call, std::move(response));
}

}  // namespace cled::proxy

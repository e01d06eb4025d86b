#include "proxy/relay.h"

#include "proxy/account.h"

namespace cled::serving {
namespace {

// A shorter body is sent at once, over a pooled connection.
constexpr std::size_t kUploadBytes = 64 << 10;

void keep_upgrade(const Head& from, Head& to) {
  to.set("Connection", "Upgrade");
  to.set("Upgrade", from.get("Upgrade"));
}

Head head_for(const Upstream& upstream, const Incoming& request) {
  const bool whole = request.state == Incoming::State::kDone;
  Head head = upstream.address(request.head);
  if (mentions(request.head.get("Upgrade"), "websocket")) keep_upgrade(request.head, head);
  if (request.length || (whole && !request.body.empty())) {
    head.set("Content-Length", std::to_string(request.length.value_or(request.body.size())));
  } else if (!whole) {
    head.set("Transfer-Encoding", "chunked");
  }
  return head;
}

// Until the head of the response has come. Throws CallFailed.
Task<> pass_on(Client& client, Call& call, Head head) {
  const Incoming& request = client.request();
  const bool upgrades = !head.get("Upgrade").empty();
  if (request.state == Incoming::State::kDone) {
    const bool repeatable = head.method == "GET" || head.method == "HEAD";
    call.start(std::move(head), request.body, repeatable);
  } else {
    co_await call.upload(client, head);
  }
  co_await call.advance(client);
  if (call.response().head.status == 101 && !upgrades)
    throw CallFailed(CallFailed::Cause::kBroken, "it changed the protocol unasked");
}

// If the upstream breaks off, so does the response, which the client can tell from its framing.
Task<> relay_response(Session& session, const ReplicaPtr& upstream, Call& call, Head head) {
  Incoming& response = call.response();
  session.client.begin(std::move(head), response.length);
  try {
    while (true) {
      const bool last = call.done();
      std::string bytes = std::exchange(response.body, {});
      co_await session.client.send(std::move(bytes), last);
      if (last) break;
      co_await call.advance(session.client);
    }
    if (response.head.status == 101) co_await call.tunnel(session.client);
  } catch (const CallFailed& failure) {
    report(session, Incident{upstream, failure});
  }
}

}  // namespace

Task<> relay_request(Session& session, const ServedPool& served, Replicas upstreams,
                     const Head& marks, bool seeks) {
  Client& client = session.client;
  co_await client.read_body(kUploadBytes);
  if (client.request().failed())
    throw Refusal(400, "bad_request", "the body's chunks are malformed");
  Problem problem;
  for (const ReplicaPtr& upstream : upstreams) {
    const Occupation occupation(upstream);
    Call call(client, session.connections, upstream->upstream.origin,
              session.state.settings.timeout);
    Head head = head_for(upstream->upstream, client.request());
    try {
      co_await pass_on(client, call, std::move(head));
    } catch (const CallFailed& failure) {
      if (failure.is_the_servers())
        served.pool->health.note_failure(*upstream,
                                         failure.cause == CallFailed::Cause::kUnreachable,
                                         failure.message, Clock::now());
      report(session, Incident{upstream, failure});
      problem = problem_of(failure);
      if (failure.cause == CallFailed::Cause::kUnreachable) continue;
      break;
    }
    Head response = call.response().head.forwarded();
    upstream->last_heard = Clock::now();
    if (seeks && response.status == 404 && upstream != upstreams.back() &&
        client.request().length.value_or(0) == client.request().body.size())
      continue;
    if (response.status == 101) keep_upgrade(call.response().head, response);
    for (const Header& mark : marks.headers) response.set(mark.name, mark.value);
    if (!upstream->upstream.given_name.empty()) response.set("X-Cled-Replica", upstream->name);
    co_return co_await relay_response(session, upstream, call, std::move(response));
  }
  co_await respond_with(client, problem, marks);
}

}  // namespace cled::serving

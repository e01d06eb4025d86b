#include "proxy/session.h"

#include <fmt/core.h>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/use_awaitable.hpp>

#include "backends/keys.h"
#include "http/calls.h"
#include "proxy/exchange.h"
#include "proxy/named_model.h"
#include "proxy/other_routes.h"
#include "proxy/own_routes.h"
#include "proxy/request.h"

namespace cled::serving {
namespace {

// Of all the requests that cled reads, together.
constexpr std::size_t kMaxBufferedBytes = std::size_t{512} << 20;

// One request's share of kMaxBufferedBytes.
class Reservation {
 public:
  explicit Reservation(std::atomic<std::size_t>& total) : total_(total) {}
  Reservation(const Reservation&) = delete;
  ~Reservation() { total_ -= bytes_; }

  // A body is also kept unescaped, as a prompt, and as it is sent on; and its values in a tree.
  void cover(std::string_view body) {
    constexpr std::size_t kCopies = 4;
    constexpr std::size_t kBytesOfAValue = 48;
    constexpr std::size_t kAlwaysServed = 16 << 10;
    std::uint32_t marks = 0;  // So written, the loop is vectorised.
    for (const char c : body.substr(std::exchange(covered_, body.size())))
      marks += static_cast<int>(c == ',') | static_cast<int>(c == ':') | static_cast<int>(c == '[');
    values_ += marks;
    const std::size_t bytes =
        kCopies * body.size() + kBytesOfAValue * std::min(values_, records::kMaxJsonValues);
    const std::size_t total = total_ += bytes - std::exchange(bytes_, bytes);
    if (total > kMaxBufferedBytes && body.size() > kAlwaysServed)
      throw Refusal(503, "overloaded", "cled holds too many large requests; try again shortly");
  }

 private:
  std::atomic<std::size_t>& total_;
  std::size_t bytes_ = 0;
  std::size_t covered_ = 0;
  std::size_t values_ = 0;
};

void require_well_formed(const Incoming& request) {
  if (request.state == Incoming::State::kHeadTooLarge) {
    throw Refusal(431, "headers_too_large",
                  fmt::format("the headers are past the limit of {} KiB", kMaxHeadBytes >> 10));
  }
  // A whole URL as the target would ask for some other server.
  if (request.failed() || !request.head.target.starts_with('/'))
    throw Refusal(400, "bad_request", "this is not an HTTP/1 request for a path of this server");
}

Task<> read_whole_body(Client& client, Reservation& reservation) {
  Incoming& request = client.request();
  while (true) {
    if (request.length.value_or(request.body.size()) > kMaxRequestBytes) {
      throw Refusal(413, "request_too_large",
                    fmt::format("the body is past the limit of {} MiB", kMaxRequestBytes >> 20));
    }
    reservation.cover(request.body);
    // Pages that nothing has written to take no memory, and growing would copy the others.
    if (request.body.size() > kHeavyBytes)
      request.body.reserve(request.length.value_or(kMaxRequestBytes + 2 * kMaxHeadBytes));
    require_well_formed(request);
    if (request.state == Incoming::State::kDone) break;
    co_await client.read_body(request.body.size() + 1);
  }
}

// cled's own key goes no further, and a web page spends none of the operator's.
void check_access(const Settings& settings, const ServedPools& pools, Head& request) {
  if (!settings.key.empty()) {
    // Of digests, so that the time taken tells nothing of the key.
    if (digest_of({key_of(request)}) != digest_of({settings.key}))
      throw Refusal(401, "invalid_api_key", "send cled's own key, as Authorization: Bearer KEY");
    std::erase_if(request.headers, [&](const Header& header) {
      return header.value.ends_with(' ' + settings.key) || header.value == settings.key;
    });
    return;
  }
  const auto spends_a_key = [](const auto& served) {
    return std::ranges::any_of(*served->pool->health.upstreams(),
                               [](const ReplicaPtr& one) { return !one->upstream.key.empty(); });
  };
  if (!settings.port_is_protected && std::ranges::any_of(pools, spends_a_key) &&
      comes_from_a_web_page(request)) {
    throw Refusal(403, "foreign_origin",
                  "the request's Origin or Host is not this machine's, and cled holds a key; start "
                  "it with --key-env or --port-is-protected to serve such requests");
  }
}

Problem no_room() {
  return {503, "overloaded", "cled is at its limit of connections; try again shortly"};
}

Task<> route(Session& session) {
  const Incoming& request = session.client.request();
  require_well_formed(request);
  Reservation reservation(session.state.buffered_bytes);
  if (const OwnRoute* own = own_route(session)) {
    co_await read_whole_body(session.client, reservation);
    co_return co_await serve_own_route(session, *own);
  }
  const auto pools = session.state.fleet.pools();
  if (pools->empty())
    throw Refusal(404, "no_upstream", "this server only checks texts, at POST /v1/check");
  check_access(session.state.settings, *pools, session.client.request().head);
  session.ids = ids_of(request.head);
  const std::string_view path = request.head.path();
  const bool may_generate =
      request.head.method == "POST" && (format_at(path) != nullptr || is_invocation(path));
  if (may_generate || (pools->size() > 1 && may_name_a_model(request.head)))
    co_await read_whole_body(session.client, reservation);
  if (may_generate) {
    co_await guard_request(session);
  } else {
    co_await relay_other_route(session);
  }
}

Task<> run_as_task(const std::function<void()>& work) {
  work();
  co_return;
}

}  // namespace

Task<> in_background(State& state, const std::function<void()>& work) {
  return asio::co_spawn(asio::any_io_executor(state.background.get_executor()), run_as_task(work),
                        asio::use_awaitable);
}

Task<Reply> fetch(Session& session, Request request, Duration patience) {
  Dispatcher dispatcher(Clock::now(), 0);
  Calls calls(session.client, session.connections, patience);
  Job<Reply> job = dispatcher.fetch(std::move(request), patience);
  calls.carry_out(std::get<StartCall>(std::move(dispatcher.take_actions().front())));
  while (job.running()) {
    if (std::optional<CallEvent> event = calls.poll()) {
      dispatcher.take(*event);
    } else {
      co_await session.client.wait(dispatcher.deadline());
      dispatcher.advance(Clock::now());
    }
  }
  co_return job.take();
}

Task<> respond_with(Client& client, const Problem& problem, const Head& head) {
  const Format* format = format_at(client.request().head.path());
  Head response = response_head(problem.status, "application/json");
  for (const Header& header : head.headers) response.set(header.name, header.value);
  return client.respond(std::move(response),
                        (format != nullptr ? format->error_body : openai_error_body)(problem));
}

Task<> serve(Session& session) {
  Client& client = session.client;
  const bool is_surplus = session.entry == Entry::kSurplus;
  if (is_surplus) client.hurry();
  while (true) {
    const bool asked = co_await client.next_request();
    if (!asked && (!is_surplus || client.socket().ended)) co_return;
    std::optional<Problem> refused;
    try {
      if (is_surplus) refused = no_room();
      if (!is_surplus) co_await route(session);
    } catch (const Refusal& refusal) {
      refused = refusal.problem;
    }
    if (refused) {
      session.state.metrics.add(Count::kRefused, {{"code", std::string(refused->code)}});
      const Head no_marks;
      co_await respond_with(client, *refused, no_marks);
    }
    if (!client.reusable()) break;
  }
  co_await client.linger();
}

}  // namespace cled::serving

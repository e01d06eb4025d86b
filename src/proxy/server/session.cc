#include "proxy/server/session.h"

#include <fmt/core.h>

#include "proxy/server/exchange.h"
#include "proxy/server/own_routes.h"
#include "proxy/server/relay.h"

namespace cled::proxy {
namespace {

// Of a request that cled reads, and of all such requests together.
constexpr std::size_t kMaxRequestBytes = std::size_t{64} << 20;
constexpr std::size_t kMaxBufferedBytes = std::size_t{512} << 20;

// One request's share of kMaxBufferedBytes.
class Reservation {
 public:
  explicit Reservation(std::atomic<std::size_t>& total) : total_(total) {}
  Reservation(const Reservation&) = delete;
  ~Reservation() { total_ -= bytes_; }

  void grow_to(std::size_t bytes) {
    constexpr std::size_t kAlwaysServed = 16 << 10;
    const std::size_t total = total_ += bytes - std::exchange(bytes_, bytes);
    if (total > kMaxBufferedBytes && bytes > kAlwaysServed)
      throw Refusal(503, "overloaded", "cled holds too many large requests; try again shortly");
  }

 private:
  std::atomic<std::size_t>& total_;
  std::size_t bytes_ = 0;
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
    reservation.grow_to(request.body.size());
    require_well_formed(request);
    if (request.state == Incoming::State::kDone) break;
    co_await client.read_body(request.body.size() + 1);
  }
}

const Format* format_of(const Head& request, const Settings& settings) {
  if (request.method != "POST") return nullptr;
  // Outside /v1, llama.cpp has its own API under OpenAI's name too.
  const Upstream& primary = settings.upstreams.front();
  const bool is_native = request.path() == "/completions" &&
                         primary.backend == Backend::kLlamaCpp &&
                         !primary.path_prefix.ends_with("/v1");
  return is_native ? &kLlamaCompletion : format_at(request.path());
}

Task<> route(Session& session) {
  const Incoming& request = session.client.request();
  require_well_formed(request);
  if (session.one_too_many) {
    session.client.drain(Clock::now());
    throw Refusal(503, "overloaded", "cled is at its limit of connections; try again shortly");
  }
  const OwnRoute own = own_route(request.head);
  if (own == nullptr && session.pools.empty())
    throw Refusal(404, "no_upstream", "this server only checks texts, at POST /v1/check");
  const Format* format = own == nullptr ? format_of(request.head, session.state.settings) : nullptr;
  Reservation reservation(session.state.buffered_bytes);
  if (own != nullptr || format != nullptr) co_await read_whole_body(session.client, reservation);
  if (own != nullptr) {
    Page page = own(session);
    co_await session.client.respond(std::move(page.head), std::move(page.body));
  } else if (format != nullptr) {
    co_await guard_request(session, *format);
  } else {
    co_await relay_other_route(session);
  }
}

}  // namespace

Task<> respond_with(Client& client, const Problem& problem, const Head& head) {
  const Format* format = format_at(client.request().head.path());
  Head response = response_head(problem.status, "application/json");
  for (const Header& header : head.headers) response.set(header.name, header.value);
  return client.respond(std::move(response),
                        (format != nullptr ? format->error_body : openai_error_body)(problem));
}

Task<> serve(Session& session) {
  Client& client = session.client;
  while (true) {
    const bool asked = co_await client.next_request();
    if (!asked) co_return;
    std::optional<Problem> refused;
    try {
      co_await route(session);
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

}  // namespace cled::proxy

#include "proxy/http/fetcher.h"

#include <atomic>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <deque>

#include "proxy/http/call.h"

namespace cled::proxy {
namespace {

constexpr std::size_t kMaxFetchedBytes = 4 << 20;

// Returns whether it is over.
bool advance(Call& call, bool only_knocks, Fetched& fetched) {
  while (call.poll()) {
    if (only_knocks) return true;
    if (call.response().body.size() > kMaxFetchedBytes)
      throw CallFailed(CallFailed::Cause::kBroken, "its response is far too long");
  }
  if (!call.done()) return false;
  fetched.head = std::move(call.response().head);
  fetched.body = std::move(call.response().body);
  return true;
}

}  // namespace

struct Fetcher::Loop {
  explicit Loop(Trust& trust) : connections(trust) {}

  asio::io_context context{1};
  Caller caller{context.get_executor()};
  Connections connections;
  std::atomic<bool> stopped = false;
};

Fetcher::Fetcher(Trust& trust) : loop_(std::make_unique<Loop>(trust)) {}
Fetcher::~Fetcher() = default;

std::vector<Fetched> Fetcher::fetch(const std::vector<Fetch>& requests, Clock::duration patience) {
  auto& [context, caller, connections, stopped] = *loop_;
  const Clock::time_point limit = Clock::now() + patience;
  std::vector<Fetched> results(requests.size());
  std::deque<std::optional<Call>> calls(requests.size());
  context.restart();
  context.poll();  // To learn which idle connections have been closed.
  for (std::size_t i = 0; i < requests.size(); ++i) {
    const Fetch& request = requests[i];
    Call& call = calls[i].emplace(caller, connections, request.origin, patience);
    request.head.method.empty() ? call.knock() : call.start(request.head, request.body, true);
  }
  while (true) {
    Clock::time_point deadline = Clock::time_point::max();
    for (std::size_t i = 0; i < calls.size(); ++i) {
      std::optional<Call>& call = calls[i];
      if (!call) continue;
      try {
        if (stopped) throw CallFailed(CallFailed::Cause::kShutdown, "cled is stopping");
        if (!advance(*call, requests[i].head.method.empty(), results[i])) {
          if (Clock::now() >= limit)
            throw CallFailed(CallFailed::Cause::kTimeout, "it took too long");
          deadline = std::min({deadline, limit, call->deadline()});
          continue;
        }
      } catch (const CallFailed& failure) {
        results[i].failure = failure;
      }
      call.reset();
    }
    if (deadline == Clock::time_point::max()) return results;
    bool rung = false;
    caller.bell().expires_at(deadline);
    caller.bell().async_wait([&rung](const auto&) { rung = true; });
    context.restart();
    while (!rung) context.run_one();
  }
}

void Fetcher::stop() {
  loop_->stopped = true;
  asio::post(loop_->context, [this] { loop_->caller.bell().cancel(); });
}

}  // namespace cled::proxy

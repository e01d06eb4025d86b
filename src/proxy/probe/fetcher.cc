#include "proxy/probe/fetcher.h"

#include <boost/asio/post.hpp>
#include <deque>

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

std::vector<Fetched> Fetcher::fetch(const std::vector<Fetch>& requests, Clock::duration patience) {
  const Clock::time_point limit = Clock::now() + patience;
  std::vector<Fetched> results(requests.size());
  std::deque<std::optional<Call>> calls(requests.size());
  context_.restart();
  context_.poll();  // To learn which idle connections have been closed.
  for (std::size_t i = 0; i < requests.size(); ++i) {
    const Fetch& request = requests[i];
    Call& call = calls[i].emplace(caller_, connections_, request.origin, patience);
    request.head.method.empty() ? call.knock() : call.start(request.head, request.body, true);
  }
  while (true) {
    Clock::time_point deadline = Clock::time_point::max();
    for (std::size_t i = 0; i < calls.size(); ++i) {
      std::optional<Call>& call = calls[i];
      if (!call) continue;
      try {
        if (stopped_) throw CallFailed(CallFailed::Cause::kShutdown, "cled is stopping");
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
    caller_.bell().expires_at(deadline);
    caller_.bell().async_wait([&rung](const auto&) { rung = true; });
    context_.restart();
    while (!rung) context_.run_one();
  }
}

void Fetcher::stop() {
  stopped_ = true;
  asio::post(context_, [this] { caller_.bell().cancel(); });
}

}  // namespace cled::proxy

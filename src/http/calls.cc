#include "http/calls.h"

#include <algorithm>
#include <utility>

namespace cled::serving {

void Calls::carry_out(StartCall action) {
  Request& request = action.request;
  Call& call = open_.try_emplace(action.call, *this, request).first->second.call;
  if (request.body.empty())
    return call.start(std::move(request.head), request.clients_body, request.repeatable);
  call.start_with_own(std::move(request.head), std::move(request.body), request.repeatable);
}

bool Calls::Open::poll(CallEvent& event) {
  const auto take = [this] {
    std::string& arrived = call.response().body;
    return inflater ? inflater->next(arrived) : std::exchange(arrived, {});
  };
  if (gave_head) event.bytes = take();
  if (event.bytes.empty()) {
    if (!call.done() && !call.poll()) return false;
    if (!std::exchange(gave_head, true)) {
      Head& head = event.head.emplace(call.response().head.forwarded());
      if (inflates && Inflater::undoes(head.get("Content-Encoding"))) {
        inflater.emplace();
        head.erase("Content-Encoding");
        head.erase("Content-Length");
      }
    }
    event.bytes = take();
  }
  event.ended = call.done() && call.response().body.empty() && (!inflater || event.bytes.empty());
  return true;
}

std::optional<CallEvent> Calls::poll() {
  auto next = open_.upper_bound(last_polled_);
  for (std::size_t left = open_.size(); left > 0; --left, ++next) {
    if (next == open_.end()) next = open_.begin();
    CallEvent event{next->first};
    try {
      if (!next->second.poll(event)) continue;
    } catch (const CallFailed& failure) {
      event.failure = CallFailure{failure.cause, failure.message};
    } catch (const Error& error) {
      event.failure = {CallFailure::Cause::kBroken, error.what()};
    }
    last_polled_ = event.call;
    if (event.ended || event.failure) open_.erase(next);
    return event;
  }
  return std::nullopt;
}

Time Calls::deadline() const {
  Time first = Time::max();
  for (const auto& [id, one] : open_) first = std::min(first, one.call.deadline());
  return first;
}

}  // namespace cled::serving

#include "calls/dispatcher.h"

#include <algorithm>

namespace cled::serving {

// It lives in the frame of the job that waits.
struct Dispatcher::Wait {
  Wait(Dispatcher& owner, CallId number, Duration patience, bool for_a_call)
      : dispatcher(owner), id(number), deadline(owner.now_ + patience), is_open(for_a_call) {
    dispatcher.waits_[id] = this;
  }
  Wait(const Wait&) = delete;
  ~Wait() {  // NOLINT(bugprone-exception-escape): only want of memory could make it throw.
    dispatcher.waits_.erase(id);
    if (is_open) dispatcher.cancel(id);
  }

  struct Awaiter : std::suspend_always {
    Wait* wait;
    void await_suspend(std::coroutine_handle<> waiter) const { wait->job = waiter; }
  };
  Awaiter operator co_await() { return {{}, this}; }

  Dispatcher& dispatcher;
  CallId id;
  Time deadline;
  bool is_open;
  Reply reply;
  std::coroutine_handle<> job;
};

CallId Dispatcher::start(Request request) {
  actions_.emplace_back(StartCall{++last_, std::move(request)});
  return last_;
}

Job<Reply> Dispatcher::fetch(Request request, Duration patience) {
  Wait wait(*this, start(std::move(request)), patience, true);
  co_await wait;
  co_return std::move(wait.reply);
}

Job<> Dispatcher::sleep(Duration duration) {
  Wait wait(*this, ++last_, duration, false);
  co_await wait;
}

void Dispatcher::advance(Time now) {
  now_ = now;
  const auto is_due = [now](const auto& entry) { return entry.second->deadline <= now; };
  // A job that goes on may end the waits of others.
  for (auto due = waits_.end(); (due = std::ranges::find_if(waits_, is_due)) != waits_.end();) {
    due->second->reply.failure = {CallFailure::Cause::kTimeout, "it took too long"};
    due->second->job.resume();
  }
}

bool Dispatcher::take(CallEvent& event) {
  const auto found = waits_.find(event.call);
  if (found == waits_.end()) return false;
  Wait& wait = *found->second;
  if (event.head) wait.reply.head = std::move(*event.head);
  wait.reply.body += event.bytes;
  wait.reply.failure = event.failure;
  wait.is_open = !event.ended && !event.failure;
  if (wait.reply.body.size() > kMaxFetchedBytes)
    wait.reply.failure = {CallFailure::Cause::kBroken, "its response is far too long"};
  if (!wait.is_open || wait.reply.failure) wait.job.resume();
  return true;
}

Time Dispatcher::deadline() const {
  Time first = Time::max();
  for (const auto& [id, wait] : waits_) first = std::min(first, wait->deadline);
  return first;
}

}  // namespace cled::serving

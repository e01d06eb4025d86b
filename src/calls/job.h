#pragma once

#include <coroutine>
#include <exception>
#include <optional>
#include <utility>

namespace cled::serving {

template <typename Result>
struct JobResult {
  std::optional<Result> value;
  void return_value(Result result) { value.emplace(std::move(result)); }
  Result take() { return std::move(*value); }  // NOLINT(bugprone-unchecked-optional-access)
};

template <>
struct JobResult<void> {
  void return_void() {}
  void take() {}
};

// Work of several steps, written as a coroutine that waits only for a Dispatcher. It starts at
// once, so jobs that are made before any is awaited run side by side. Destroying it cancels it.
//
// GCC 12 mishandles aggregates that are built inside a co_await expression: name them first.
template <typename Result = void>
class [[nodiscard]] Job {
 public:
  struct promise_type : JobResult<Result> {
    std::coroutine_handle<> waiter = std::noop_coroutine();
    std::exception_ptr error;

    struct ResumeWaiter : std::suspend_always {
      std::coroutine_handle<> await_suspend(std::coroutine_handle<promise_type> job) noexcept {
        return job.promise().waiter;
      }
    };

    Job get_return_object() {
      return Job(std::coroutine_handle<promise_type>::from_promise(*this));
    }
    std::suspend_never initial_suspend() { return {}; }
    ResumeWaiter final_suspend() noexcept { return {}; }
    void unhandled_exception() { error = std::current_exception(); }
  };

  Job() = default;
  Job(Job&& other) noexcept : handle_(std::exchange(other.handle_, nullptr)) {}
  Job& operator=(Job other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~Job() {
    if (handle_) handle_.destroy();
  }

  [[nodiscard]] bool running() const { return handle_ && !handle_.done(); }
  // Throws what it threw, if it has ended so.
  void rethrow() const {
    if (handle_ && handle_.promise().error) std::rethrow_exception(handle_.promise().error);
  }
  // Once it has ended.
  Result take() {
    rethrow();
    return handle_.promise().take();
  }

  struct Awaiter {
    Job* job;
    [[nodiscard]] bool await_ready() const { return !job->running(); }
    void await_suspend(std::coroutine_handle<> waiter) const {
      job->handle_.promise().waiter = waiter;
    }
    Result await_resume() const { return job->take(); }
  };
  Awaiter operator co_await() { return {this}; }

 private:
  explicit Job(std::coroutine_handle<promise_type> handle) : handle_(handle) {}

  std::coroutine_handle<promise_type> handle_;
};

}  // namespace cled::serving

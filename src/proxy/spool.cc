#include "proxy/spool.h"

#include <condition_variable>
#include <mutex>
#include <string>
#include <utility>

namespace cled::serving {

struct Spool::Shared {
  Write write;
  std::function<void()> on_loss;  // Empty once the spool is gone.
  std::mutex mutex;
  std::condition_variable changed;
  std::string waiting;
  bool closing = false;
  bool closed = false;

  void work() {
    std::unique_lock lock(mutex);
    while (true) {
      changed.wait(lock, [this] { return closing || !waiting.empty(); });
      if (waiting.empty()) break;
      const std::string lines = std::exchange(waiting, {});
      lock.unlock();
      try {
        write(lines);
        lock.lock();
      } catch (const std::exception&) {
        lock.lock();
        if (on_loss) on_loss();
      }
    }
    closed = true;
    changed.notify_all();
  }
};

Spool::Spool(Write write, std::function<void()> on_loss) : shared_(std::make_shared<Shared>()) {
  shared_->write = std::move(write);
  shared_->on_loss = std::move(on_loss);
  thread_ = std::thread([shared = shared_] { shared->work(); });
}

Spool::~Spool() {
  std::unique_lock lock(shared_->mutex);
  shared_->closing = true;
  shared_->changed.notify_all();
  const bool closed =
      shared_->changed.wait_for(lock, std::chrono::seconds(2), [this] { return shared_->closed; });
  shared_->on_loss = nullptr;
  lock.unlock();
  closed ? thread_.join() : thread_.detach();
}

void Spool::add(std::string_view lines) {
  constexpr std::size_t kMaxWaitingBytes = 16 << 20;
  {
    const std::lock_guard lock(shared_->mutex);
    if (shared_->waiting.size() > kMaxWaitingBytes) return shared_->on_loss();
    shared_->waiting += lines;
  }
  shared_->changed.notify_all();
}

}  // namespace cled::serving

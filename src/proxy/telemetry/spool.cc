#include "proxy/telemetry/spool.h"

#include <utility>

namespace cled::proxy {

Spool::Spool(Write write, std::function<void()> on_loss)
    : write_(std::move(write)), on_loss_(std::move(on_loss)), thread_([this] { work(); }) {}

Spool::~Spool() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  changed_.notify_one();
  thread_.join();
}

void Spool::add(std::string_view lines) {
  constexpr std::size_t kMaxWaitingBytes = 16 << 20;
  {
    const std::lock_guard lock(mutex_);
    if (waiting_.size() > kMaxWaitingBytes) return on_loss_();
    waiting_ += lines;
  }
  changed_.notify_one();
}

void Spool::work() {
  while (true) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return closing_ || !waiting_.empty(); });
    if (waiting_.empty()) return;
    const std::string lines = std::exchange(waiting_, {});
    lock.unlock();
    try {
      write_(lines);
    } catch (const std::exception&) {
      on_loss_();
    }
  }
}

}  // namespace cled::proxy

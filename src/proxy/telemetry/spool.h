#pragma once

#include <condition_variable>
#include <cstddef>
#include <functional>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>

namespace cled::proxy {

// Writes lines from a thread of its own, so that a slow disk or pipe holds up no answer.
// Destroying it writes what is left.
class Spool {
 public:
  using Write = std::function<void(std::string_view lines)>;

  // `on_loss` is told when lines are dropped, because too many wait or `write` has thrown.
  Spool(Write write, std::function<void()> on_loss);
  ~Spool();

  void add(std::string_view lines);

 private:
  void work();

  Write write_;
  std::function<void()> on_loss_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::string waiting_;
  bool closing_ = false;
  std::thread thread_;
};

}  // namespace cled::proxy

#pragma once

#include <functional>
#include <memory>
#include <string_view>
#include <thread>

namespace cled::serving {

// Writes lines from a thread of its own, so that a slow disk or pipe holds up no answer.
// Destroying it writes what is left, unless that takes over two seconds. So `write` may outlive it.
class Spool {
 public:
  using Write = std::function<void(std::string_view lines)>;

  // `on_loss` is told when lines are dropped, because too many wait or `write` has thrown.
  Spool(Write write, std::function<void()> on_loss);
  ~Spool();

  void add(std::string_view lines);

 private:
  struct Shared;
  std::shared_ptr<Shared> shared_;
  std::thread thread_;
};

}  // namespace cled::serving

#pragma once

#include <algorithm>
#include <deque>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace cled::serving {

// A few real prompts that were answered well, to probe with: fixed prompts miss faults that need a
// long context or a rare token. They stay in memory, and in their pool. Thread-safe.
class Samples {
 public:
  static constexpr std::size_t kKept = 4;
  static constexpr std::size_t kLongestBytes = 64 << 10;

  // Keeps it if one is wanted.
  void offer(std::string_view model, std::string_view prompt) {
    const std::lock_guard lock(mutex_);
    if (!wanted_ || model != model_ || prompt.empty() || prompt.size() > kLongestBytes ||
        std::ranges::count(prompts_, prompt) > 0) {
      return;
    }
    if (prompts_.size() == kKept) prompts_.pop_back();
    prompts_.emplace_front(prompt);
    wanted_ = prompts_.size() < kKept;
  }

  // A prompt goes only to the model that it named.
  void want_one_for(std::string_view model) {
    const std::lock_guard lock(mutex_);
    if (model != std::exchange(model_, model)) prompts_.clear();
    wanted_ = true;
  }

  // The latest first.
  [[nodiscard]] std::vector<std::string> held() const {
    const std::lock_guard lock(mutex_);
    return {prompts_.begin(), prompts_.end()};
  }

 private:
  mutable std::mutex mutex_;
  std::deque<std::string> prompts_;
  std::string model_;
  bool wanted_ = false;
};

}  // namespace cled::serving

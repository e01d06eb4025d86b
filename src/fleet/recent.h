#pragma once

#include <chrono>
#include <cstddef>
#include <initializer_list>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "calls/call.h"

namespace cled::serving {

// SHA-256 of the parts, in hexadecimal: a short key that no client can make collide.
std::string digest_of(std::initializer_list<std::string_view> parts);

// Remembers what was put in lately, in bounded memory. Thread-safe.
template <typename Value>
class Recent {
 public:
  // It holds at least the last `generation` values, and at most twice as many.
  explicit Recent(std::chrono::minutes lifetime, std::size_t generation = 8192)
      : lifetime_(lifetime), generation_(generation) {}

  void put(const std::string& key, Value value, Time now) {
    const std::lock_guard lock(mutex_);
    if (young_.size() == generation_) old_ = std::exchange(young_, {});
    young_[key] = {std::move(value), now + lifetime_};
  }

  void erase(const std::string& key) {
    const std::lock_guard lock(mutex_);
    young_.erase(key);
    old_.erase(key);
  }

  std::optional<Value> find(const std::string& key, Time now) {
    const std::lock_guard lock(mutex_);
    for (const auto* generation : {&young_, &old_}) {
      const auto found = generation->find(key);
      if (found != generation->end() && found->second.expiry > now) return found->second.value;
    }
    return std::nullopt;
  }

 private:
  struct Entry {
    Value value;
    Time expiry;
  };

  std::chrono::minutes lifetime_;
  std::size_t generation_;
  std::mutex mutex_;
  std::unordered_map<std::string, Entry> young_;
  std::unordered_map<std::string, Entry> old_;
};

}  // namespace cled::serving

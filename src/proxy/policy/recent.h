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

namespace cled::proxy {

// SHA-256 of the parts, in hexadecimal: a short key that no client can make collide.
std::string digest_of(std::initializer_list<std::string_view> parts);

// Remembers what was put in lately, in bounded memory. Thread-safe.
template <typename Value>
class Recent {
 public:
  explicit Recent(std::chrono::minutes lifetime) : lifetime_(lifetime) {}

  void put(const std::string& key, Value value) {
    constexpr std::size_t kGeneration = 8192;
    const std::lock_guard lock(mutex_);
    if (young_.size() == kGeneration) old_ = std::exchange(young_, {});
    young_[key] = {std::move(value), std::chrono::steady_clock::now() + lifetime_};
  }

  std::optional<Value> find(const std::string& key) {
    const std::lock_guard lock(mutex_);
    for (const auto* generation : {&young_, &old_}) {
      const auto found = generation->find(key);
      if (found != generation->end() && found->second.expiry > std::chrono::steady_clock::now())
        return found->second.value;
    }
    return std::nullopt;
  }

 private:
  struct Entry {
    Value value;
    std::chrono::steady_clock::time_point expiry;
  };

  std::chrono::minutes lifetime_;
  std::mutex mutex_;
  std::unordered_map<std::string, Entry> young_;
  std::unordered_map<std::string, Entry> old_;
};

}  // namespace cled::proxy

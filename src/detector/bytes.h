#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cled/error.h"

// The numbers, strings and lists of a detector file.
namespace cled::detail {

static_assert(std::endian::native == std::endian::little, "the file's numbers are little-endian");

class ByteWriter {
 public:
  template <typename T>
  void put(T value) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
  }
  void count(std::size_t items) { put(static_cast<std::uint32_t>(items)); }
  void string(std::string_view text) {
    count(text.size());
    bytes += text;
  }
  template <typename T>
  void list(const std::vector<T>& items) {
    count(items.size());
    for (const T item : items) put(item);
  }

  std::string bytes;
};

// Throws Error rather than read or allocate past the end.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  std::string_view take(std::size_t size) {
    if (size > rest_.size()) throw Error("it is cut short");
    return std::exchange(rest_, rest_.substr(size)).substr(0, size);
  }

  template <typename T>
  T get() {
    T value;
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
    return value;
  }

  std::size_t count(std::size_t min_bytes_each) {
    const std::size_t items = get<std::uint32_t>();
    if (items > rest_.size() / min_bytes_each) throw Error("a count exceeds the file's size");
    return items;
  }

  std::string_view string() { return take(count(1)); }

  template <typename T>
  std::vector<T> list() {
    std::vector<T> items(count(sizeof(T)));
    std::ranges::copy(take(items.size() * sizeof(T)), reinterpret_cast<char*>(items.data()));
    return items;
  }

  [[nodiscard]] bool at_end() const { return rest_.empty(); }

 private:
  std::string_view rest_;
};

}  // namespace cled::detail

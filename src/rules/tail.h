#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>
#include <string_view>

namespace cled::rules {

// The last bytes of a text that arrives in parts.
class Tail {
 public:
  static constexpr std::size_t kBytes = 12 << 10;
  static constexpr std::size_t kLargestPart = 4 << 10;

  Tail() {}  // NOLINT(modernize-use-equals-default): the buffer must stay uncleared.

  void append(std::string_view part) {
    if (filled_ + part.size() > buffer_.size()) {
      std::memmove(buffer_.data(), &buffer_[filled_ - kBytes], kBytes);
      filled_ = kBytes;
    }
    std::ranges::copy(part, buffer_.begin() + filled_);
    filled_ += part.size();
    bytes_ += part.size();
  }

  // kBytes of them, or all if there are fewer.
  [[nodiscard]] std::string_view view() const {
    const std::size_t size = std::min(filled_, kBytes);
    return {buffer_.data() + (filled_ - size), size};
  }

  // Of the whole text.
  [[nodiscard]] std::size_t bytes() const { return bytes_; }

 private:
  std::size_t bytes_ = 0;
  std::size_t filled_ = 0;
  std::array<char, kBytes + kLargestPart> buffer_;
};

}  // namespace cled::rules

#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "calls/head.h"

namespace cled::serving {

inline constexpr std::size_t kMaxHeadBytes = 64 << 10;
// Of a request that cled reads.
inline constexpr std::size_t kMaxRequestBytes = std::size_t{64} << 20;

// One HTTP/1 message, as far as it has arrived.
class Incoming {
 public:
  enum class Kind { kRequest, kResponse, kResponseToHead };
  enum class State { kHead, kBody, kDone, kHeadTooLarge, kMalformed, kCutOff };

  explicit Incoming(Kind kind);
  ~Incoming();

  // Takes what it can from the front of `bytes`. `ended` says that no more will come.
  void parse(std::string& bytes, bool ended);

  [[nodiscard]] bool failed() const { return state > State::kDone; }

  State state = State::kHead;
  bool has_head = false;
  Head head;
  std::optional<std::uint64_t> length;  // If the head gives it.
  bool keeps_alive = false;
  std::string body;  // Its reader may empty it.

  class Parser;

 private:
  std::unique_ptr<Parser> parser_;
};

}  // namespace cled::serving

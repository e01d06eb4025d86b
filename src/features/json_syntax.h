#pragma once

#include <cstdint>

#include "text/pieces.h"

namespace cled::features {

// Follows one JSON object piece by piece, as far as its first error. Strings may hold anything,
// since healthy models put raw line ends and LaTeX in them.
class JsonSyntax {
 public:
  enum class State : std::uint8_t { kNone, kClosed, kOpen, kBroken };

  [[nodiscard]] State state() const { return state_; }

  // Before the piece with the first brace is added.
  void open() { *this = JsonSyntax(State::kOpen); }

  // Requires state() == State::kOpen.
  void add(const text::Piece& piece);

  JsonSyntax() = default;

 private:
  enum class Expect : std::uint8_t { kValue, kKey, kColon, kComma };

  explicit JsonSyntax(State state) : state_(state) {}

  [[nodiscard]] bool in_object() const { return (objects_ & 1) != 0; }
  bool accepts(char c);
  bool accepts_bare(const text::Piece& piece);

  State state_ = State::kNone;
  Expect expect_ = Expect::kValue;
  std::uint64_t objects_ = 0;  // A bit for each open container, innermost lowest; 0 is an array.
  unsigned depth_ = 0;
  bool empty_ = false;  // The innermost container, so far.
  bool in_string_ = false;
  bool escaped_ = false;
  bool in_number_ = false;
  bool had_key_ = false;
};

}  // namespace cled::features

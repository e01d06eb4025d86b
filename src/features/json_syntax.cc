#include "features/json_syntax.h"

#include <string_view>
#include <utility>

namespace cled::features {

using text::PieceKind;

bool JsonSyntax::accepts(char c) {
  if (in_string_) {
    if (std::exchange(escaped_, false)) return true;
    escaped_ = c == '\\';
    in_string_ = c != '"';
    return true;
  }
  const Expect expected = expect_;
  const bool was_empty = std::exchange(empty_, false);
  in_number_ = false;
  switch (c) {
    case '"':
      in_string_ = had_key_ = true;
      expect_ = expected == Expect::kKey ? Expect::kColon : Expect::kComma;
      return expected == Expect::kKey || expected == Expect::kValue;
    case '{':
    case '[':
      objects_ = objects_ << 1 | (c == '{' ? 1 : 0);
      expect_ = c == '{' ? Expect::kKey : Expect::kValue;
      empty_ = true;
      if (++depth_ == 64) state_ = State::kNone;  // Too deep to follow.
      return expected == Expect::kValue;
    case '}':
    case ']':
      if (in_object() != (c == '}') || (expected != Expect::kComma && !was_empty)) return false;
      objects_ >>= 1;
      expect_ = Expect::kComma;
      if (--depth_ == 0) state_ = State::kClosed;
      return true;
    case ':':
      expect_ = Expect::kValue;
      return expected == Expect::kColon;
    case ',':
      expect_ = in_object() ? Expect::kKey : Expect::kValue;
      return expected == Expect::kComma;
    default:
      return false;
  }
}

bool JsonSyntax::accepts_bare(const text::Piece& piece) {
  const std::string_view text(piece.data, piece.size);
  const bool numeric = piece.kind == PieceKind::kNumber || text == "-";
  if (in_number_ && !piece.spaced)
    return numeric || text == "." || text == "+" || text == "e" || text == "E";
  in_number_ = numeric;
  empty_ = false;
  return std::exchange(expect_, Expect::kComma) == Expect::kValue &&
         (numeric || text == "true" || text == "false" || text == "null");
}

void JsonSyntax::add(const text::Piece& piece) {
  const char first = piece.data[0];
  bool fine = true;
  if (piece.kind == PieceKind::kMark &&
      (in_string_ || (first != '-' && first != '.' && first != '+'))) {
    for (const char* at = piece.data; at < piece.end() && fine && state_ == State::kOpen; ++at)
      fine = accepts(*at);
  } else if (in_string_) {
    escaped_ = false;
  } else if (piece.kind == PieceKind::kSpace || piece.kind == PieceKind::kNewline) {
    in_number_ = false;
  } else {
    fine = accepts_bare(piece);
  }
  // Without a key, the brace was code's or LaTeX's.
  if (!fine) state_ = had_key_ ? State::kBroken : State::kNone;
}

}  // namespace cled::features

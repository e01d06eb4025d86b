#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "features/json_syntax.h"
#include "features/marks.h"
#include "features/scan.h"

namespace cled::features {

// What is open: fences, quotations, brackets and JSON. It tells prose from code and data.
class Syntax {
 public:
  [[nodiscard]] bool in_fence() const { return in_fence_; }
  [[nodiscard]] bool in_quotation() const {
    return in_backticks_ || in_fence_ || (in_quotes_ && json_.state() == JsonSyntax::State::kNone);
  }

  void add_mark(Scan& scan, const text::Piece& piece, std::uint8_t traits) {
    const char c = piece.data[0];
    in_emphasis_ ^= (c == '*') & (piece.size == 2);
    if ((traits & kStructure) == 0) return;
    const bool after_tag = tag_end_ == scan.visible_end;
    if (c == '>' || c == ']' || (c == '[' && after_tag)) tag_end_ = scan.offset;
    if (c == '`') {
      bool& inside = piece.size >= kFenceBackticks ? in_fence_ : in_backticks_;
      inside = !inside;
    } else if (c == '"') {
      in_quotes_ ^= (piece.size & 1) != 0;
    } else if (c != '>') {
      add_bracket(scan, piece);
    }
    // JSON is followed where it is the answer itself, or comes straight after a tag.
    if (c == '{' && json_.state() <= JsonSyntax::State::kClosed && !in_fence_ && !in_backticks_ &&
        (scan.words == 0 || after_tag)) {
      json_.open();
    }
  }

  void add_newline() { in_backticks_ = in_quotes_ = in_emphasis_ = false; }

  // Any piece but a space, after the call for its kind.
  void follow_json(Scan& scan, const text::Piece& piece) {
    if (json_.state() != JsonSyntax::State::kOpen) [[likely]]
      return;
    const std::string_view text(piece.data, piece.size);
    tool_call_ |= scan.previous.first == '"' &&
                  (text == "arguments" || text == "parameters" || (text == "name" && depth() <= 2));
    json_.add(piece);
    if (json_.state() == JsonSyntax::State::kBroken) scan.note(Clue::kJson, piece.size);
  }

  void count_window(Tally& tally, std::size_t bytes) const {
    tally.add("in_code", in_fence_ ? bytes : 0);
  }

  void write(Signals& signals) const {
    signals.set("bracket_depth", depth());
    signals.set("open_quote", in_quotes_);
    signals.set("open_code", in_fence_ ? 2 : static_cast<int>(in_backticks_));
    signals.set("open_emphasis", in_emphasis_);
    signals.set("json_state", json_.state());
    signals.set("tool_call", tool_call_);
  }

 private:
  static constexpr std::uint32_t kFenceBackticks = 3;

  [[nodiscard]] unsigned depth() const { return (std::bit_width(brackets_) + 1) / 2; }

  void add_bracket(Scan& scan, const text::Piece& piece) {
    const char c = piece.data[0];
    const std::uint64_t kind = c == '(' || c == ')' ? 1 : c == '[' || c == ']' ? 2 : 3;
    if (c == '(' || c == '[' || c == '{') {
      for (std::uint32_t i = 0; i < piece.size; ++i) brackets_ = brackets_ << 2 | kind;
      return;
    }
    // "1)" and "a)" number a list, and ":)" smiles.
    if (c == ')' && brackets_ == 0 &&
        (scan.previous.size == 1 || scan.previous.kind == text::PieceKind::kNumber)) {
      return;
    }
    for (std::uint32_t i = 0; i < piece.size; ++i) {
      scan.tally.add("bracket_errors", (brackets_ & 3) != kind);
      brackets_ >>= 2;
    }
  }

  JsonSyntax json_;
  std::size_t tag_end_ = 0;     // Of the last `>` or `]`, or of a `[` straight after one.
  std::uint64_t brackets_ = 0;  // Two bits for each open one, innermost lowest.
  bool tool_call_ = false;
  bool in_fence_ = false;
  bool in_backticks_ = false;
  bool in_quotes_ = false;
  bool in_emphasis_ = false;
};

}  // namespace cled::features

#include "features/encoding.h"

#include <algorithm>
#include <array>

#include "base/utf8.h"

namespace cled::features {
namespace {

// What the bytes 0x80 to 0xBF become.
bool stands_for_continuation(char32_t code) {
  constexpr std::u32string_view kWindows =
      U"\u20AC\u201A\u0192\u201E\u2026\u2020\u2021\u02C6\u2030\u0160\u2039\u0152\u017D\u2018\u2019"
      U"\u201C\u201D\u2022\u2013\u2014\u02DC\u2122\u0161\u203A\u0153\u017E\u0178";
  return (code >= 0x80 && code <= 0xBF) || kWindows.find(code) != std::u32string_view::npos;
}

// Takes the last character off, if it is not ASCII; otherwise gives 0.
char32_t take_last(std::string_view& text) {
  for (std::size_t size = 2; size <= std::min<std::size_t>(4, text.size()); ++size) {
    if ((text.back() & 0x80) == 0) break;
    if (is_continuation(text[text.size() - size])) continue;
    const CodePoint point = decode_utf8(text, text.size() - size);
    if (point.size != size) break;
    text.remove_suffix(size);
    return point.code;
  }
  return 0;
}

// What comes before it is of two bytes, or is a mark such as the euro sign; a box never is.
bool may_be_mojibake(std::string_view before) {
  if (before.size() < 2 || (before.back() & 0x80) == 0) return false;
  const auto middle = static_cast<unsigned char>(before[before.size() - 2]);
  return middle >= 0xC0 || middle <= 0x84;
}

bool follows_a_lead(std::string_view before) {
  const char32_t last = take_last(before);
  // Other capitals come before a quotation mark or a dash in real text.
  if ((last >= 0xC2 && last <= 0xC5) || (last >= 0xCE && last <= 0xD1) ||
      (last >= 0xD7 && last <= 0xDB)) {
    return true;
  }
  if (!stands_for_continuation(last)) return false;
  const char32_t lead = take_last(before);
  return lead >= 0xE0 && lead <= 0xF0;
}

}  // namespace

WideArtifacts wide_artifacts_at_end(std::string_view history, std::size_t size) {
  WideArtifacts found;
  // Nothing from U+3000 on is either, and Chinese and Japanese have much of it.
  if (size == 3 && static_cast<unsigned char>(history[history.size() - size]) > 0xE2) return found;
  for (const std::size_t start = history.size() - size; history.size() > start;) {
    const char32_t code = take_last(history);
    if (code == 0) {
      history.remove_suffix(1);
    } else if (code == U'\u0120' || code == U'\u010A' || code == U'\u2581') {
      ++found.token_marks;
    } else if (may_be_mojibake(history) && stands_for_continuation(code) &&
               follows_a_lead(history)) {
      ++found.mojibake;
    }
  }
  return found;
}

bool speaks_of_artifacts(std::string_view history) {
  constexpr std::size_t kMaxBytes = 512;
  constexpr std::array kNames = {"utf", "unicode", "encoding", "mojibake", "tokenize", "tokenise"};
  history.remove_prefix(history.size() - std::min(history.size(), kMaxBytes));
  bool found = false;
  text::for_each_piece(history, [&](const text::Piece& piece, std::string_view /*history*/) {
    if (piece.kind != text::PieceKind::kWord) return;
    const std::uint64_t head = text::head_of(piece, 8);
    for (const std::string_view name : kNames) {
      std::uint64_t letters = 0;
      for (const char c : name) letters = letters >> 8 | static_cast<std::uint64_t>(c) << 56;
      found |= letters == head;
    }
  });
  return found;
}

}  // namespace cled::features

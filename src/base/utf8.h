#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace cled {

// A code point, or one byte that is no part of valid UTF-8. Such a byte gets the code
// 0xDC00 + byte, which no valid text can hold.
struct CodePoint {
  char32_t code;
  unsigned size;

  [[nodiscard]] bool valid() const { return code < 0xDC80 || code > 0xDCFF; }
};

// Whether it can only stand after the first byte of a character.
constexpr bool is_continuation(char byte) { return (byte & 0xC0) == 0x80; }

// Whether it is a control beyond ASCII that breaks a line or turns the direction of writing.
constexpr bool changes_layout(char32_t code) {
  return (code >= 0x80 && code < 0xA0) || (code >= 0x2028 && code <= 0x202E) ||
         (code >= 0x2066 && code <= 0x2069);
}

inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

constexpr std::string_view without_byte_order_mark(std::string_view text) {
  return text.substr(text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
}

// Requires at < text.size().
CodePoint decode_utf8(std::string_view text, std::size_t at);

void append_utf8(std::string& text, char32_t code);

// The text with U+FFFD for each invalid byte or cut-off character, as Python's decoder gives it.
std::string valid_utf8(std::string_view text);

}  // namespace cled

#include "base/utf8.h"

#include <utf8proc.h>

#include <array>

namespace cled {
namespace {

// How many of these invalid bytes could still begin a character; at least 1.
unsigned cut_off_size(std::string_view bytes) {
  for (unsigned size = 3; size > 1; --size) {
    const CodePoint completed = decode_utf8(std::string(bytes.substr(0, size)) + "\x80\x80", 0);
    if (size <= bytes.size() && completed.size > size) return size;
  }
  return 1;
}

}  // namespace

CodePoint decode_utf8(std::string_view text, std::size_t at) {
  const auto* bytes = reinterpret_cast<const utf8proc_uint8_t*>(text.data() + at);
  utf8proc_int32_t code = 0;
  const auto size = utf8proc_iterate(bytes, static_cast<utf8proc_ssize_t>(text.size() - at), &code);
  if (size < 0) return {static_cast<char32_t>(0xDC00 + bytes[0]), 1};
  return {static_cast<char32_t>(code), static_cast<unsigned>(size)};
}

void append_utf8(std::string& text, char32_t code) {
  std::array<utf8proc_uint8_t, 4> bytes{};
  const auto size = utf8proc_encode_char(static_cast<utf8proc_int32_t>(code), bytes.data());
  text.append(bytes.begin(), bytes.begin() + size);
}

std::string valid_utf8(std::string_view text) {
  std::string valid;
  std::size_t copied = 0;
  for (std::size_t at = 0; at < text.size();) {
    CodePoint point = decode_utf8(text, at);
    if (!point.valid()) {
      point.size = cut_off_size(text.substr(at));
      valid.append(text, copied, at - copied).append("\uFFFD");
      copied = at + point.size;
    }
    at += point.size;
  }
  valid.append(text, copied);
  return valid;
}

}  // namespace cled

#include "page/markup.h"

#include "base/utf8.h"

namespace cled::page {

Markup Markup::fill(std::string_view format, fmt::format_args arguments) {
  Markup markup;
  markup.source_ = fmt::vformat(format, arguments);
  return markup;
}

std::string Markup::escaped(std::string_view text) {
  constexpr char32_t kControlPictures = 0x2400;
  std::string shown;
  for (std::size_t at = 0; at < text.size();) {
    const CodePoint point = decode_utf8(text, at);
    const char32_t code = point.code;
    if (!point.valid()) {
      shown += "\uFFFD";
    } else if (code == '&' || code == '<' || code == '>' || code == '"' || code == '\'') {
      shown += fmt::format("&#{};", static_cast<unsigned>(code));
    } else if (code < ' ' && code != '\n' && code != '\t') {
      append_utf8(shown, kControlPictures + code);
    } else if (changes_layout(code)) {
      shown += fmt::format("\\u{:04x}", static_cast<unsigned>(code));
    } else {
      shown += text.substr(at, point.size);
    }
    at += point.size;
  }
  return shown;
}

}  // namespace cled::page

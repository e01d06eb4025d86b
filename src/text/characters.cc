#include "text/characters.h"

#include <utf8proc.h>

#include "base/utf8.h"

namespace cled::text {
namespace {

Traits traits_of(char32_t code) {
  constexpr char32_t kNextLine = 0x85;
  const utf8proc_category_t category = utf8proc_category(static_cast<utf8proc_int32_t>(code));
  const auto within = [category](utf8proc_category_t first, utf8proc_category_t last) {
    return category >= first && category <= last;
  };
  if (category == UTF8PROC_CATEGORY_LU) return kLetter | kUpper;
  if (within(UTF8PROC_CATEGORY_LL, UTF8PROC_CATEGORY_LO)) return kLetter;
  if (within(UTF8PROC_CATEGORY_MN, UTF8PROC_CATEGORY_ME)) return kMark;
  if (category == UTF8PROC_CATEGORY_ND) return kDigit;
  if (within(UTF8PROC_CATEGORY_PC, UTF8PROC_CATEGORY_PO)) return kPunctuation;
  if (within(UTF8PROC_CATEGORY_ZS, UTF8PROC_CATEGORY_ZP) || code == kNextLine) return kSpace;
  return 0;
}

}  // namespace

Character wide_character_at(std::string_view text, std::size_t at) {
  const CodePoint point = decode_utf8(text, at);
  return {point.code, static_cast<std::uint8_t>(point.size), traits_of(point.code)};
}

}  // namespace cled::text

#include "text/scripts.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>

namespace cled::text {
namespace {

struct Block {
  char32_t last;
  Script script;
};

using enum Script;
// kNone marks letters that serve as symbols, such as those of mathematics.
constexpr std::array<Block, 37> kBlocks = {{
    {0x036F, kLatin},  {0x03FF, kGreek},    {0x052F, kCyrillic}, {0x058F, kArmenian},
    {0x05FF, kHebrew}, {0x06FF, kArabic},   {0x074F, kOther},    {0x077F, kArabic},
    {0x08FF, kOther},  {0x0DFF, kIndic},    {0x109F, kUnspaced}, {0x10FF, kGeorgian},
    {0x11FF, kHangul}, {0x139F, kEthiopic}, {0x177F, kOther},    {0x17FF, kUnspaced},
    {0x1CFF, kOther},  {0x1EFF, kLatin},    {0x1FFF, kGreek},    {0x2BFF, kNone},
    {0x2FFF, kOther},  {0x303F, kHan},      {0x30FF, kKana},     {0x312F, kHan},
    {0x318F, kHangul}, {0x9FFF, kHan},      {0xABFF, kOther},    {0xD7FF, kHangul},
    {0xFAFF, kHan},    {0xFB1C, kLatin},    {0xFB4F, kHebrew},   {0xFEFF, kArabic},
    {0xFF5F, kLatin},  {0xFFFF, kKana},     {0x1D3FF, kOther},   {0x1FFFF, kNone},
    {0x10FFFF, kHan},
}};

Script script_of(char32_t code) {
  const Script script = std::ranges::lower_bound(kBlocks, code, {}, &Block::last)->script;
  if (script != kIndic) return script;
  return static_cast<Script>(static_cast<unsigned>(kIndic) + (code - 0x900) / 0x80);
}

}  // namespace

Glyph plain_glyph_of(char32_t code) {
  const utf8proc_category_t category = utf8proc_category(static_cast<utf8proc_int32_t>(code));
  const auto within = [category](utf8proc_category_t first, utf8proc_category_t last) {
    return category >= first && category <= last;
  };
  if (within(UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_LO)) {
    const Script script = script_of(code);
    if (script == kNone) return {Category::kSymbol, kNone};
    if (script == kHan || script == kKana || script == kHangul)
      return {Category::kIdeograph, script};
    return {category == UTF8PROC_CATEGORY_LU ? Category::kUpper : Category::kLower, script};
  }
  const bool joiner = code == 0x200C || code == 0x200D || code == 0xAD;
  if (within(UTF8PROC_CATEGORY_MN, UTF8PROC_CATEGORY_ME) || joiner) return {Category::kMark, kNone};
  if (category == UTF8PROC_CATEGORY_ND) return {Category::kDigit, kNone};
  if (within(UTF8PROC_CATEGORY_PC, UTF8PROC_CATEGORY_PO)) return {Category::kPunctuation, kNone};
  if (within(UTF8PROC_CATEGORY_ZS, UTF8PROC_CATEGORY_ZP)) return {Category::kSpace, kNone};
  const bool emoji = code >= 0x1F000 && code <= 0x1FAFF;  // New ones come every year.
  const bool broken = code == 0xFFFD || category == UTF8PROC_CATEGORY_CC ||
                      within(UTF8PROC_CATEGORY_CS, UTF8PROC_CATEGORY_CO) ||
                      (category == UTF8PROC_CATEGORY_CN && !emoji);
  return {broken ? Category::kBroken : Category::kSymbol, kNone};
}

Glyph glyph_of(char32_t code) {
  if (code >= 0x4E00 && code <= 0x9FA5) return {Category::kIdeograph, kHan};
  if (code >= 0xAC00 && code <= 0xD7A3) return {Category::kIdeograph, kHangul};
  static const auto kCommon = [] {
    std::array<Glyph, 0x3100> glyphs{};
    for (char32_t c = 0x80; c < glyphs.size(); ++c) glyphs[c] = plain_glyph_of(c);
    return glyphs;
  }();
  return code < kCommon.size() ? kCommon[code] : plain_glyph_of(code);
}

}  // namespace cled::text

#include "features/marks.h"

#include <algorithm>
#include <initializer_list>

#include "text/characters.h"

namespace cled::features {

LastMark last_mark_of(std::string_view text) {
  if (text.empty()) return LastMark::kNone;
  const auto is_one_of = [](char c, std::string_view marks) {
    return marks.find(c) != std::string_view::npos;
  };
  const char last = text.back();
  if ((last & 0x80) != 0) {
    const auto ends_in = [text](std::initializer_list<std::string_view> marks) {
      return std::ranges::any_of(marks, [text](auto mark) { return text.ends_with(mark); });
    };
    if (ends_in({"。", "！", "？", "…", "।", "؟"})) return LastMark::kStop;
    if (ends_in({"”", "’", "»", "）", "」", "』", "】"})) return LastMark::kClosing;
    if (ends_in({"："})) return LastMark::kColon;
    if (ends_in({"，", "、", "；", "،", "—", "–"})) return LastMark::kPause;
    return ends_in({"（", "「", "『", "【", "„"}) ? LastMark::kOpening : LastMark::kNone;
  }
  if ((text::kAsciiTraits[last] & text::kPunctuation) == 0) return LastMark::kNone;
  if (is_one_of(last, ".!?")) return LastMark::kStop;
  if (is_one_of(last, ")]}>;")) return LastMark::kClosing;
  if (last == ':') return LastMark::kColon;
  if (is_one_of(last, "([{<=")) return LastMark::kOpening;
  // A mark that serves at both ends opens if a space stands before it.
  const std::size_t before = text.find_last_not_of(last);
  const bool spaced = before == std::string_view::npos || text[before] == ' ';
  if (is_one_of(last, "\"'`*_$")) return spaced ? LastMark::kOpening : LastMark::kClosing;
  return is_one_of(last, ",-") ? LastMark::kPause : LastMark::kOther;
}

}  // namespace cled::features

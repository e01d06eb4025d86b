#include "features/special_tokens.h"

#include <algorithm>
#include <array>

namespace cled::features {
namespace {

using namespace std::string_view_literals;

// Less any number at the end.
constexpr std::array kAngledNames = {
    "pad"sv, "PAD"sv, "s"sv,         "/s"sv,     "unk"sv,           "UNK"sv,
    "eos"sv, "EOS"sv, "bos"sv,       "BOS"sv,    "mask"sv,          "sep"sv,
    "cls"sv, "/w"sv,  "extra_id_"sv, "unused"sv, "start_of_turn"sv, "end_of_turn"sv,
    "eop"sv, "sop"sv, "SPECIAL_"sv,  "dummy"sv,  "endoftext"sv,     "reserved_"sv};
constexpr std::array kSquareNames = {"PAD"sv,  "UNK"sv,   "CLS"sv,    "SEP"sv,      "MASK"sv,
                                     "INST"sv, "/INST"sv, "unused"sv, "control_"sv, "gMASK"sv};

bool is_special_name(std::string_view name, char opener) {
  if (opener == '<') {
    const bool barred = name.size() > 3 && (name.starts_with('|') || name.starts_with("\uFF5C"));
    if (barred || (name.size() == 4 && name.starts_with("0x"))) return true;
  }
  name = name.substr(0, name.find_last_not_of("0123456789") + 1);
  return opener == '<' ? std::ranges::count(kAngledNames, name) > 0
                       : std::ranges::count(kSquareNames, name) > 0;
}

}  // namespace

std::size_t special_token_at_end(std::string_view history) {
  constexpr std::size_t kMaxBytes = 48;
  const char opener = history.back() == '>' ? '<' : '[';
  for (std::size_t size = 3; size <= std::min(kMaxBytes, history.size()); ++size) {
    const std::string_view tag = history.substr(history.size() - size);
    if (tag[0] == ' ' || tag[0] == '\n') break;
    if (tag[0] == opener) return is_special_name(tag.substr(1, size - 2), opener) ? size : 0;
  }
  return 0;
}

}  // namespace cled::features

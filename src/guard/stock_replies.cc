#include "guard/stock_replies.h"

#include <algorithm>
#include <initializer_list>
#include <string>

namespace cled::serving {
namespace {

// With no ASCII capitals. A word of another script may lack its first letter, to match either case.
// clang-format off
const std::initializer_list<std::string_view> kStockPhrases = {
    // English.
    "sorry", "apolog", "unfortunately", "afraid", "i can", "we can", "cannot", "can't", "can’t",
    "unable", "not able", "i won", "i will not", "i don", "i do not", "i couldn", "i could not",
    "i must", "i'm not", "i’m not", "i am not", "as an ai", "language model", "assist", "help",
    "please", "thank", "hello", "could you", "can you", "your request", "this request",
    "your question", "that question", "your message", "policy", "guidelines", "not allowed",
    "not permitted", "not contain", "not provide", "not mention", "no information", "no relevant",
    "not enough", "insufficient", "not found", "outside", "scope", "try again", "unavailable",
    "not available",
    // Other languages in the Latin script.
    "tut mir leid", "leider", "kann ich", "ich kann", "helfen", "bitte", "entschuldig", "désolé",
    "ne peux", "aider", "veuillez", "lo siento", "no puedo", "ayudar", "por favor", "desculp",
    "não posso", "ajudar", "dispiace", "non posso", "aiutar", "kan niet", "helpen", "przepraszam",
    "nie mogę", "omlouvám", "nemohu", "zgünüm", "yardım", "maaf", "xin lỗi", "tyvärr", "beklager",
    "get ekki",
    // Other scripts.
    "звините", "сожалению", "не могу", "помочь", "ибачте", "не можу", "抱歉", "对不起", "對不起",
    "无法", "無法", "不能", "帮助", "申し訳", "できません", "すみません", "お手伝い", "죄송", "수 없",
    "도와", "آسف", "عذر", "لا يمكن", "لا أستطيع", "متأسف", "מצטער", "לא יכול", "क्षमा", "माफ",
    "नहीं कर", "ขออภัย", "υπάμαι"};
// clang-format on

}  // namespace

bool is_stock_reply(std::string_view answer, std::string_view prompt) {
  constexpr std::size_t kLabelBytes = 32;
  constexpr std::size_t kOpening = 200;
  answer.remove_prefix(std::min(answer.size(), answer.find_first_not_of(" \t\r\n\"")));
  if (answer.size() < kLabelBytes || answer.find_first_of("{[<`") == 0) return true;
  if (prompt.find(answer.substr(0, kLabelBytes - 2)) != std::string_view::npos) return true;
  std::string opening(answer.substr(0, kOpening));
  for (char& c : opening) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return std::ranges::any_of(kStockPhrases, [&opening](std::string_view phrase) {
    return opening.find(phrase) != std::string::npos;
  });
}

}  // namespace cled::serving

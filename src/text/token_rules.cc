#include "text/token_rules.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>

#include "text/characters.h"

namespace cled::text {
namespace {

constexpr Traits kWordTraits = kLetter | kDigit | kMark;

// A word of up to eight bytes as one integer, the same in either case; 0 for a longer one.
constexpr std::uint64_t key(std::string_view word) {
  std::uint64_t packed = 0;
  if (word.size() > sizeof packed) return 0;
  for (const char c : word) packed = packed << 8 | static_cast<unsigned char>(c | 0x20);
  return packed;
}

template <typename... Words>
constexpr auto word_set(Words... words) {
  return std::array{key(words)...};
}

template <std::size_t N>
bool contains(const std::array<std::uint64_t, N>& set, std::string_view word) {
  return std::find(set.begin(), set.end(), key(word)) != set.end();
}

constexpr auto kClitics = word_set("s", "m", "d", "re", "ve", "ll");
constexpr auto kAbbreviations =
    word_set("mr", "mrs", "ms", "dr", "st", "jr", "sr", "prof", "gen", "sen", "rep", "gov", "lt",
             "col", "sgt", "capt", "inc", "corp", "co", "ltd", "vs", "etc", "ext", "jan", "feb",
             "aug", "sept", "oct", "nov", "dec", "ave", "mt");
constexpr auto kHyphenatedPrefixes =
    word_set("e", "re", "co", "non", "anti", "pre", "post", "mid", "semi", "sub", "ex", "de", "un",
             "pro", "multi", "inter", "counter", "neo", "vice", "mis", "x");
constexpr auto kUnits = word_set("am", "pm", "k", "m", "mm", "cm", "km", "kg", "lb", "lbs", "oz",
                                 "ft", "gb", "mb", "min", "mins", "hr", "hrs", "yrs", "mph");

class Cursor {
 public:
  Cursor(std::string_view text, std::size_t start) : text_(text), start_(start), at_(start) {}

  std::size_t token_end() {
    if (is(start_, kWordTraits)) {
      do {
        skip(kWordTraits);
      } while (joins());
    } else if (const std::size_t clitic = clitic_size(start_); clitic > 0) {
      at_ += clitic;
    } else {
      skip_symbols();
    }
    return at_;
  }

 private:
  [[nodiscard]] char byte(std::size_t at) const { return at < text_.size() ? text_[at] : ' '; }

  [[nodiscard]] bool is(std::size_t at, Traits traits) const {
    return ((at < text_.size() ? character_at(text_, at).traits : kSpace) & traits) != 0;
  }

  [[nodiscard]] std::string_view so_far() const { return text_.substr(start_, at_ - start_); }

  // The ASCII characters with these traits from `at` on, as far as the word sets can tell.
  [[nodiscard]] std::string_view short_run(std::size_t at, Traits traits) const {
    std::size_t end = at;
    while (end < at + 9 && (kAsciiTraits[static_cast<unsigned char>(byte(end))] & traits) != 0) {
      ++end;
    }
    return text_.substr(at, end - at);
  }

  void skip(Traits traits) {
    while (at_ < text_.size()) {
      const Character c = character_at(text_, at_);
      if ((c.traits & traits) == 0) break;
      if (at_ > start_ && (c.traits & kLetter) != 0 && ends_number_before_unit()) break;
      at_ += c.size;
    }
  }

  [[nodiscard]] bool ends_number_before_unit() const {
    const auto digit = [this](std::size_t at) { return text_[at] >= '0' && text_[at] <= '9'; };
    return digit(start_) && digit(at_ - 1) && contains(kUnits, short_run(at_, kWordTraits));
  }

  [[nodiscard]] std::size_t apostrophe_size(std::size_t at) const {
    if (byte(at) == '\'') return 1;
    return text_.substr(at).starts_with("\u2019") ? 3 : 0;
  }

  [[nodiscard]] std::size_t clitic_size(std::size_t at) const {
    const std::size_t apostrophe = apostrophe_size(at);
    if (apostrophe == 0) return 0;
    const std::string_view letters = short_run(at + apostrophe, kWordTraits);
    return contains(kClitics, letters) ? apostrophe + letters.size() : 0;
  }

  // At the end of a run of letters and digits: moves past a sign that belongs to the token, and
  // tells whether another run follows it.
  bool joins() {
    if (at_ == text_.size()) return false;
    if (const std::size_t apostrophe = apostrophe_size(at_); apostrophe > 0) {
      return joins_apostrophe(apostrophe);
    }
    const bool between_digits = is(at_ - 1, kDigit) && is(at_ + 1, kDigit);
    bool joined = false;
    switch (text_[at_]) {
      case '.':
        return joins_full_stop();
      case ':':
        if (text_.substr(at_).starts_with("://")) {
          skip_address();
          return false;
        }
        [[fallthrough]];
      case ',':
      case '/':
        joined = between_digits;
        break;
      case '-':
        joined = between_digits ? in_telephone_number()
                                : is(at_ + 1, kLetter) && contains(kHyphenatedPrefixes, so_far());
        break;
      case '@':
      case '_':
      case '&':
        joined = is(at_ + 1, kWordTraits);
        break;
      default:
        break;
    }
    at_ += joined ? 1 : 0;
    return joined;
  }

  bool joins_apostrophe(std::size_t size) {
    if (clitic_size(at_) > 0 || !is(at_ + size, kLetter)) return false;
    const bool negation =
        (text_[at_ - 1] | 0x20) == 'n' && key(short_run(at_ + size, kWordTraits)) == key("t");
    if (negation && at_ - start_ > 1) {
      --at_;
      return false;
    }
    at_ += size;
    return true;
  }

  bool joins_full_stop() {
    if (is(at_ + 1, kWordTraits)) {
      const bool starts_sentence = is(at_ + 1, kUpper) && is(at_ + 2, kLetter) &&
                                   !is(at_ + 2, kUpper) && !is(start_, kUpper);
      at_ += starts_sentence ? 0 : 1;
      return !starts_sentence;
    }
    const std::size_t size = at_ - start_;
    const bool initial = size == 1 && is(start_, kUpper) && text_[start_] != 'I';
    const bool initials = size > 2 && text_[at_ - 2] == '.' && is(at_ - 1, kLetter);
    const bool ends_text = at_ + 1 == text_.size();
    if (!ends_text && byte(at_ + 1) != '.' &&
        (initial || initials || contains(kAbbreviations, so_far()))) {
      ++at_;
    }
    return false;
  }

  // As opposed to a range such as 10-20 or 1990-1995.
  [[nodiscard]] bool in_telephone_number() const {
    const std::size_t digits_after = short_run(at_ + 1, kDigit).size();
    const std::size_t size = at_ - start_;
    return digits_after >= 3 && size != 4 &&
           (size != 3 || digits_after == 4 || byte(at_ + 4) == '-');
  }

  void skip_address() {
    while (!is(at_, kSpace) && byte(at_) != '>' && byte(at_) != ')' && byte(at_) != '"') {
      at_ += character_at(text_, at_).size;
    }
    if (text_[at_ - 1] == '.' || text_[at_ - 1] == ',') --at_;
  }

  void skip_symbols() {
    const auto one_of = [this](std::size_t at, std::string_view signs) {
      return signs.find(byte(at)) != std::string_view::npos;
    };
    if (one_of(at_, ":;")) {
      const std::size_t mouth = at_ + (byte(at_ + 1) == '-' ? 2 : 1);
      if (one_of(mouth, ")(DP") && is(mouth + 1, kSpace)) {
        at_ = mouth + 1;
        return;
      }
    }
    for (const std::string_view family :
         {".!?", "-=", "*", "_", "~", "+", "#", "$", "<", ">", ","}) {
      if (!one_of(at_, family)) continue;
      while (one_of(at_, family)) ++at_;
      return;
    }
    at_ += character_at(text_, at_).size;
  }

  std::string_view text_;
  std::size_t start_;
  std::size_t at_;
};

}  // namespace

std::size_t token_end(std::string_view text, std::size_t start) {
  return Cursor(text, start).token_end();
}

}  // namespace cled::text

#include "detector/reasons.h"

#include <algorithm>
#include <optional>

#include "base/utf8.h"
#include "text/characters.h"
#include "text/scan.h"

namespace cled::detail {
namespace {

// Widens a span so that it cuts no character.
Reason whole_characters(std::string_view text, Reason reason) {
  const auto continues = [text](std::size_t at) {
    return at < text.size() && is_continuation(text[at]);
  };
  for (int i = 0; i < 3 && reason.start > 0 && continues(reason.start); ++i) --reason.start;
  for (int i = 0; i < 3 && continues(reason.end); ++i) ++reason.end;
  return reason;
}

// The longest stretch that is one short piece over and over.
std::optional<Reason> longest_repetition(std::string_view text) {
  constexpr std::size_t kMaxPeriod = 128;
  constexpr std::size_t kMinRepeats = 3;
  constexpr std::size_t kMinBytes = 20;
  Reason best{"repetition", 0, 0};
  for (std::size_t period = 1; period <= kMaxPeriod; ++period) {
    // A stretch long enough to win has this many matching bytes in a row, so probing at that
    // stride cannot miss it.
    const std::size_t needed =
        std::max({kMinBytes, kMinRepeats * period, best.end - best.start + 1});
    const auto matches = [&](std::size_t at) { return text[at] == text[at + period]; };
    for (std::size_t probe = 0; probe + period < text.size(); probe += needed - period) {
      if (!matches(probe)) continue;
      std::size_t start = probe;
      while (start > 0 && matches(start - 1)) --start;
      while (probe + period < text.size() && matches(probe)) ++probe;
      if (probe + period - start >= std::max(needed, best.end - best.start + 1)) {
        best.start = start;
        best.end = probe + period;
      }
    }
  }
  if (best.end == 0) return std::nullopt;
  return whole_characters(text, best);
}

// From the first to the last word that breaks one of the paper's three spelling rules, if so many
// do that names and abbreviations cannot account for it.
std::optional<Reason> malformed_words(std::string_view text) {
  Reason span{"malformed_words", 0, 0};
  std::size_t words = 0;
  std::size_t malformed = 0;
  for (std::size_t start = 0, at = 0; at <= text.size();) {
    const auto c =
        at < text.size() ? text::character_at(text, at) : text::Character{' ', 1, text::kSpace};
    if ((c.traits & text::kSpace) != 0) {
      const text::CharacterCounts word = text::scan(text.substr(start, at - start));
      words += word.words;
      if (word.words_with_inner_capital + word.words_with_four_consonants + word.words_with_triple >
          0) {
        if (malformed++ == 0) span.start = start;
        span.end = at;
      }
      start = at + c.size;
    }
    at += c.size;
  }
  if (malformed * 4 < words) return std::nullopt;
  return span;
}

}  // namespace

std::vector<Reason> find_reasons(std::string_view text) {
  if (text::scan(text).words == 0) return {{"empty", 0, text.size()}};
  std::vector<Reason> reasons;
  for (const auto& found : {longest_repetition(text), malformed_words(text)}) {
    if (found) reasons.push_back(*found);
  }
  if (reasons.empty()) reasons.push_back({"unusual_text", 0, text.size()});
  return reasons;
}

}  // namespace cled::detail

#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

#include "text/lexicon.h"

namespace cled::features {

// How much of a text is in each script, and in each of the lexicon's languages.
struct LanguageMix {
  std::array<std::size_t, text::kScriptCount> script_bytes{};
  std::array<std::size_t, 16> language_words{};

  void add(const text::Piece& word, text::WordEntry entry) {
    script_bytes[static_cast<std::size_t>(word.script)] += word.size;
    ++language_words[entry.language];
  }
  [[nodiscard]] std::size_t bytes_of(text::Script script) const {
    return script_bytes[static_cast<std::size_t>(script)];
  }
  [[nodiscard]] std::size_t bytes_of_main_script() const { return std::ranges::max(script_bytes); }
  // 0 if no word tells.
  [[nodiscard]] std::size_t main_language() const {
    const auto* most = std::max_element(language_words.begin() + 1, language_words.end());
    return *most == 0 ? 0 : static_cast<std::size_t>(most - language_words.begin());
  }
};

}  // namespace cled::features

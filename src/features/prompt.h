#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "text/lexicon.h"

namespace cled::features {

// Words so common say nothing of the topic.
inline constexpr unsigned kCommonFrequency = 10;

// How much of a text is in each script, and in each of the lexicon's languages.
struct Tongues {
  std::array<std::size_t, text::kScriptCount> script_bytes{};
  std::array<std::size_t, 16> language_words{};

  void add(const text::Piece& word, text::WordEntry entry) {
    script_bytes[static_cast<std::size_t>(word.script)] += word.size;
    ++language_words[entry.language];
  }
  [[nodiscard]] std::size_t bytes_of(text::Script script) const {
    return script_bytes[static_cast<std::size_t>(script)];
  }
  [[nodiscard]] text::Script main_script() const;
  [[nodiscard]] std::size_t main_language() const;  // 0 if no word tells.
};

// What an answer is compared with, in constant memory.
class Prompt {
 public:
  // Of a longer prompt, half as much is read at each end.
  static constexpr std::size_t kMaxBytes = std::size_t{64} << 10;

  // Keeps no reference to the text.
  Prompt(std::string_view text, const text::Lexicon& lexicon);

  // Of the stem of a word or number, or of a pair of pieces. Now and then wrongly true.
  [[nodiscard]] bool has(text::Key key) const {
    return (filter_[key % filter_.size()] & bits_of(key)) == bits_of(key);
  }

  std::size_t bytes = 0;
  std::size_t words = 0;
  unsigned count = 0;             // The largest number of up to three digits in a short prompt.
  int last_piece = 0;             // As shape_of gives it.
  std::size_t content_words = 0;  // Distinct ones.
  float repeated_pairs = 0;       // As a share.
  Tongues tongues;
  bool has_artifacts = false;
  bool asks_repetition = false;
  bool asks_oddity = false;
  bool asks_language = false;

 private:
  static std::uint64_t bits_of(text::Key key) {
    return std::uint64_t{1} << (key >> 58) | std::uint64_t{1} << (key >> 52 & 63) |
           std::uint64_t{1} << (key >> 46 & 63);
  }
  // True if it is new.
  bool insert(text::Key key);
  void read(std::string_view text, const text::Lexicon& lexicon);

  std::array<std::uint64_t, 1024> filter_{};
};

}  // namespace cled::features

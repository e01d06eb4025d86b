#pragma once

#include <cstddef>
#include <string_view>

namespace cled::text {

// A word is a run of characters that are not white space.
struct CharacterCounts {
  std::size_t characters = 0;
  std::size_t spaces = 0;
  std::size_t punctuation = 0;
  std::size_t digits = 0;
  std::size_t vowels = 0;
  std::size_t words = 0;
  std::size_t words_with_inner_capital = 0;
  std::size_t words_with_four_consonants = 0;
  std::size_t words_with_triple = 0;

  bool operator==(const CharacterCounts&) const = default;
};

// One pass over any bytes, with no allocation.
CharacterCounts scan(std::string_view text);

}  // namespace cled::text

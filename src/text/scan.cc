#include "text/scan.h"

#include <algorithm>
#include <array>
#include <cstdint>

#include "text/characters.h"

namespace cled::text {
namespace {

// A branch on the kind of each character would be mispredicted at every word, so all counts are
// 8-bit lanes of one integer and grow by addition alone.
enum Lane { kSpaces, kMarks, kDigits, kVowels, kWords, kCapitals, kClusters, kTriples };
constexpr std::size_t kLaneCapacity = 255;

constexpr std::uint64_t one_if(bool condition, Lane lane) {
  return static_cast<std::uint64_t>(condition) << (8 * lane);
}

constexpr std::array<std::uint64_t, 256> kCharacterLanes = [] {
  std::array<std::uint64_t, 256> lanes{};
  for (unsigned traits = 0; traits < lanes.size(); ++traits) {
    lanes[traits] =
        one_if((traits & kSpace) != 0, kSpaces) | one_if((traits & kPunctuation) != 0, kMarks) |
        one_if((traits & kDigit) != 0, kDigits) | one_if((traits & kVowel) != 0, kVowels);
  }
  return lanes;
}();

// Patterns in the traits of the last four characters, the newest in the lowest byte.
constexpr std::uint32_t kCapitalAfterLetter = kLetter << 8 | kUpper;
constexpr std::uint32_t kFourConsonants = kConsonant * 0x01010101U;

}  // namespace

CharacterCounts scan(std::string_view text) {
  CharacterCounts counts;
  std::uint32_t recent = 0;
  std::uint64_t word = 0;  // The lanes that the current word has already raised.
  char32_t last = ' ';
  char32_t before_last = ' ';

  for (std::size_t at = 0; at < text.size();) {
    std::uint64_t lanes = 0;
    for (const std::size_t end = std::min(text.size(), at + kLaneCapacity); at < end;) {
      const Character c = character_at(text, at);
      at += c.size;
      ++counts.characters;
      recent = recent << 8 | c.traits;
      const std::uint64_t in_word = std::uint64_t{c.traits & 1U} - 1;
      static_assert(kSpace == 1);
      const std::uint64_t found = one_if(true, kWords) |
                                  one_if((~recent & kCapitalAfterLetter) == 0, kCapitals) |
                                  one_if((~recent & kFourConsonants) == 0, kClusters) |
                                  one_if(((c.code ^ last) | (c.code ^ before_last)) == 0, kTriples);
      lanes += kCharacterLanes[c.traits] + (found & ~word & in_word);
      word = (word | found) & in_word;
      before_last = last;
      last = c.code;
    }
    const auto lane = [lanes](Lane index) { return lanes >> (8 * index) & 0xFF; };
    counts.spaces += lane(kSpaces);
    counts.punctuation += lane(kMarks);
    counts.digits += lane(kDigits);
    counts.vowels += lane(kVowels);
    counts.words += lane(kWords);
    counts.words_with_inner_capital += lane(kCapitals);
    counts.words_with_four_consonants += lane(kClusters);
    counts.words_with_triple += lane(kTriples);
  }
  return counts;
}

}  // namespace cled::text

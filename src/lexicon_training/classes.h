#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace cled::lexicon_training {

inline constexpr std::size_t kClasses = 256;

// Of two words, by number.
struct PairCount {
  std::uint32_t first;
  std::uint32_t second;
  std::uint32_t count;
};

struct Classes {
  std::vector<std::uint8_t> of_word;
  std::vector<std::uint32_t> pairs;  // By the first class, and then the second.
  std::vector<std::uint32_t> sizes;  // How often a word of each begins a pair.
};

// Groups words that keep like company, much as parts of speech do, by the exchange algorithm of
// Kneser and Ney. Words are numbered from the commonest; word 0 has class 0 to itself.
Classes find_classes(std::span<const PairCount> pairs, std::size_t words);

}  // namespace cled::lexicon_training

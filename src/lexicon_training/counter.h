#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>

#include "lexicon_training/classes.h"
#include "text/keys.h"

namespace cled::lexicon_training {

// Counts healthy text into the tables of a text::Lexicon.
class Counter {
 public:
  // `language` is empty unless it is written in the Latin script. Throws Error past 15 of those.
  void add(std::string_view text, const std::string& language);

  [[nodiscard]] std::string tables();

 private:
  static constexpr std::size_t kLanguages = 16;

  struct Word {
    std::uint32_t count = 0;
    std::uint32_t number = 0;  // From 1 for the commonest; 0 if it came once.
    std::array<std::uint32_t, kLanguages> by_language{};
  };
  struct Pair {
    std::uint32_t count = 0;
    const Word* first = nullptr;
    const Word* second = nullptr;
  };

  [[nodiscard]] unsigned language_of(const Word& word) const;
  Classes classify();
  void write_words(const Classes& classes, std::string& tables) const;
  void write_class_pairs(const Classes& classes, std::string& tables) const;
  void write_pairs(std::string& tables) const;
  void write_triples(std::string& tables) const;

  std::map<std::string, std::size_t> languages_ = {{"", 0}};
  std::array<double, kLanguages> words_by_language_{};
  double pieces_ = 0;
  std::unordered_map<text::Key, Word> words_;
  std::unordered_map<text::Key, Pair> pairs_;
  std::map<std::uint32_t, std::uint32_t> triples_;
};

}  // namespace cled::lexicon_training

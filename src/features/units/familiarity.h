#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "features/scan.h"

namespace cled::features {

// How well the lexicon knows a text's words, their spelling, and the pairs that they stand in.
class Familiarity {
 public:
  // Of a word that both the lexicon and the prompt lack.
  [[gnu::noinline]] void add_strange_word(Scan& scan, const text::Piece& piece, bool in_fence) {
    scan.tally.add("strange_words");
    // The lexicon knows too little of how other scripts spell.
    if (piece.script > text::Script::kCyrillic) return;
    // Only amid known words, since it would be slow over a whole unknown language.
    if (!in_fence && scan.previous.frequency >= kWellKnown && is_two_words(piece, scan.lexicon)) {
      scan.tally.add("joined_words");
      scan.note(Clue::kMisspelt, piece.size);
    }
    const unsigned bits = scan.lexicon.spelling_surprise(piece);
    const unsigned excess = bits - std::min(bits, kUsualBitsOfALetter * (piece.size + 1));
    scan.tally.add("misspelling", excess);
    worst_spelling_ = std::max(worst_spelling_, excess);
    if (excess >= kPlainlyMisspeltBits || piece.size >= kPlainlyTooLongBytes)
      scan.note(Clue::kMisspelt, piece.size);
  }

  void add_first(const Scan& scan) { first_pair_ = scan.columns.affinity[scan.columns.rows]; }

  template <typename Rows>
  void count(const Rows& rows) {
    const Columns& columns = rows.columns;
    const auto frequency = rows.of(columns.frequency) & rows.word;
    rows.add("word_frequency", frequency);
    rows.count("unknown_words", (frequency == 0) & rows.word);
    rows.count("common_words", rows.common);
    rows.count("content_words", rows.word & ~rows.common);

    const auto affinity = rows.of(columns.affinity) & rows.used;
    const auto expected =
        rows.of(columns.frequency) + rows.of(columns.frequency, 1) - kExpectedFrom;
    const auto rarity = ((affinity == 1) & 3) | ((affinity == 2) & 1);
    const auto surprise =
        ((expected & (expected > 0) & (affinity == 0)) | rarity) & rows.unprompted;
    rows.count("known_pairs", affinity != 0);
    rows.count("new_pairs", rows.new_pair);
    rows.add("pair_affinity", affinity);
    rows.add("pair_surprise", surprise);
    rows.count("odd_word_pairs", rows.after_word & (surprise >= 2));
    Rows::raise(worst_.pair, surprise & rows.after_word);

    // The classes judge the pairs that are too rare for the lexicon to have met.
    const auto classes = rows.of(columns.class_affinity);
    const auto doubt = (-classes - kToleratedClassSurprise) & (classes < -kToleratedClassSurprise) &
                       (affinity < kAffinityOfChance) & rows.unprompted;
    rows.add_large("kin_affinity", (classes - kLowestClassAffinity) & rows.used);
    rows.add_large("kin_surprise", doubt);
    Rows::raise(worst_.classes, doubt & rows.after_word);
  }

  void write(Signals& signals) {
    const Worst worst = std::exchange(worst_, {});
    worst_so_far_ = {std::max(worst_so_far_.pair, worst.pair),
                     std::max(worst_so_far_.classes, worst.classes)};
    signals.set("worst_pair", worst.pair);
    signals.set("worst_pair_so_far", worst_so_far_.pair);
    signals.set("worst_kin", worst.classes);
    signals.set("worst_kin_so_far", worst_so_far_.classes);
    signals.set("worst_spelling", worst_spelling_);
    signals.set("first_pair", first_pair_);
    signals.set("last_pair", kAbsent);
    signals.set("last_surprise", kAbsent);
    signals.set("last_frequency", kAbsent);
  }

  // `last` is the key by which the lexicon knows the last piece.
  static void write_last(const Scan& scan, text::Key last, Signals& signals) {
    const text::Lexicon& lexicon = scan.lexicon;
    int affinity = scan.previous.affinity;
    int classes = scan.previous.class_affinity;  // NOLINT(bugprone-signed-char-misuse): a number.
    if (scan.previous.kind != text::PieceKind::kNewline) {
      affinity = static_cast<int>(lexicon.affinity(text::pair_key(last, text::kNewlineKey)));
      classes = lexicon.class_affinity(scan.previous.word_class,
                                       lexicon.word(text::kNewlineKey).word_class);
    }
    signals.set("last_pair", affinity);
    signals.set("last_surprise",
                std::max(0, -classes - kToleratedClassSurprise) * (affinity < kAffinityOfChance));
    signals.set("last_frequency", scan.previous.frequency);
  }

 private:
  // Frequencies, as text::WordEntry has them.
  static constexpr unsigned kKnown = 4;
  static constexpr unsigned kWellKnown = 6;
  static constexpr unsigned kCommonest = text::kCommonFrequency + 2;
  // From this sum of two frequencies on, chance alone would have put the pair in the lexicon.
  static constexpr std::int8_t kExpectedFrom = 17;
  static constexpr std::int8_t kAffinityOfChance = 3;
  // In half bits.
  static constexpr std::int8_t kToleratedClassSurprise = 2;
  static constexpr std::int8_t kLowestClassAffinity = -20;

  static constexpr unsigned kUsualBitsOfALetter = 3;
  static constexpr unsigned kPlainlyMisspeltBits = 12;
  static constexpr unsigned kPlainlyTooLongBytes = 20;

  // Of two words in a row.
  struct Worst {
    std::uint8_t pair = 0;
    std::uint8_t classes = 0;
  };

  // Whether it is a known pair of words that has lost its space.
  static bool is_two_words(const text::Piece& word, const text::Lexicon& lexicon) {
    if (word.wide || word.capitals > word.capitalised) return false;
    for (std::uint32_t size = 2; size + 2 <= word.size; ++size) {
      const text::Key first = text::key_of({word.data, size, text::PieceKind::kWord});
      if (lexicon.word(first).frequency < kKnown) continue;
      const text::Key second =
          text::key_of({word.data + size, word.size - size, text::PieceKind::kWord});
      const unsigned frequency = lexicon.word(second).frequency;
      if (frequency >= kCommonest ||
          (frequency >= kKnown && lexicon.affinity(text::pair_key(first, second)) != 0)) {
        return true;
      }
    }
    return false;
  }

  Worst worst_;
  Worst worst_so_far_;
  unsigned worst_spelling_ = 0;
  unsigned first_pair_ = 0;
};

}  // namespace cled::features

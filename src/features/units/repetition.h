#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>

#include "features/loop.h"
#include "features/recency.h"
#include "features/scan.h"

namespace cled::features {

// What comes again: parts of words, words, pairs, phrases and whole loops.
class Repetition {
 public:
  [[nodiscard]] float most_loop_copies() const { return most_loop_copies_; }

  // Any piece but a space. Fills the distances of its row.
  Streaks::Sighting add(Scan& scan, text::Key key, text::Key pair) {
    const text::Key phrase = pair ^ std::rotl(pair_keys_[1], 23);
    pair_keys_ = {pair, pair_keys_[0]};
    const Streaks::Sighting sighting = pieces_.note(key, scan.offset);
    Columns& columns = scan.columns;
    columns.piece_distance[columns.rows] = sighting.distance;
    columns.pair_distance[columns.rows] = pairs_.note(pair, scan.offset);
    columns.phrase_distance[columns.rows] = phrases_.note(phrase, scan.offset);
    return sighting;
  }

  void add_word(Scan& scan, const Word& word, bool in_fence) {
    const text::Piece& piece = word.piece;
    if (word.key == scan.previous.key) [[unlikely]] {
      scan.tally.add("doubled_words");
      scan.note(Clue::kDoubled, std::min<std::size_t>(scan.offset, 2 * piece.size + piece.spaced));
    }
    const std::uint32_t streak = word.sighting.streak * word.content;
    streak_ = std::max(streak_, streak);
    unprompted_streak_ = std::max(unprompted_streak_, streak * !(word.prompted | in_fence));
    const bool telling = (word.entry.frequency <= kTellingFrequency) & piece.spaced;
    if (telling & (word.sighting.distance <= kLongestEchoedPhrase)) [[unlikely]]
      look_for_echo(scan, scan.history(piece), word.sighting.distance);
  }

  // Of a Latin word that both the lexicon and the prompt lack.
  [[gnu::noinline]] void add_strange_word(Scan& scan, const text::Piece& piece) {
    constexpr std::uint32_t kLetters = 4;
    for (std::uint32_t at = 0; at + kLetters <= piece.size; ++at) {
      const text::Key key = text::mix((text::load_bytes(piece.data + at) | text::kCaseBits) << 32);
      const std::uint32_t distance = fragments_.note(key, scan.offset - piece.size + at + kLetters);
      scan.tally.add("fragment_repeats", distance <= kCloseBytes);
      scan.tally.add("stammers", distance <= at);  // Within this very word.
    }
  }

  template <typename Rows>
  void count(const Rows& rows) {
    const Columns& columns = rows.columns;
    rows.count("pair_repeats", rows.repeated_pair);
    rows.count("close_pair_repeats", rows.within(columns.pair_distance, kCloseBytes));
    rows.count("phrase_repeats", rows.within(columns.phrase_distance, Recency::kNever - 1));
    rows.count("close_phrase_repeats", rows.within(columns.phrase_distance, kCloseBytes));
    rows.count("piece_repeats", rows.within(columns.piece_distance, kCloseBytes));
    const auto again =
        rows.word & ~rows.common & rows.within(columns.piece_distance, Recency::kNever - 1);
    rows.count("content_repeats", again);
    // A fault often pushes one word in again and again, where it does not fit.
    rows.count("misfit_repeats", again & rows.new_pair);
    const auto recent = rows.after_word & rows.within(columns.pair_distance, kRecentBytes);
    repeated_run_ = std::max(repeated_run_, run_.extend(Rows::bits_of(recent), rows.size));
  }

  // Once the rates are written, and before the columns begin anew.
  void write(Scan& scan, std::string_view history);
  static void write_last(const Scan& scan, std::string_view history, Signals& signals);

 private:
  static constexpr std::uint16_t kRecentBytes = 256;
  static constexpr std::uint32_t kLongestEchoedPhrase = 32;
  static constexpr unsigned kTellingFrequency = text::kCommonFrequency + 1;

  static void look_for_echo(Scan& scan, std::string_view history, std::size_t distance);

  Streaks pieces_;
  Recency pairs_;
  Recency phrases_;
  Recency fragments_;
  std::array<text::Key, 2> pair_keys_{};  // The latest first.
  std::array<std::size_t, 3> likely_periods_{};
  std::uint32_t streak_ = 0;
  std::uint32_t unprompted_streak_ = 0;
  RowRun run_;
  std::uint32_t repeated_run_ = 0;
  std::uint32_t longest_repeated_run_ = 0;
  float most_loop_copies_ = 1;
  std::size_t longest_loop_ = 0;
};

}  // namespace cled::features

#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>

#include "features/loop.h"
#include "features/misfits.h"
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

  // Any piece but a space, once its row is whole and before the call for its kind.
  void weigh(const Scan& scan, const text::Piece& piece, text::Key key) {
    const Columns& columns = scan.columns;
    const std::size_t row = columns.rows;
    const auto is_content = [&] {
      return piece.is_wordlike() & (columns.frequency[row] < text::kCommonFrequency);
    };
    if (open_echo_) [[unlikely]] {
      open_echo_ = false;
      closed_echoes_ += !is_content() && piece.data[0] != '-' && piece.data[0] != '\'';
    }
    if (scan.offset > Misfits::kBytesRead) return;
    misfits_.add(key, is_content(), columns.piece_distance[row] != Recency::kNever,
                 (columns.affinity[row] == 0) & (columns.pair_prompted[row] == 0) &
                     (columns.pair_distance[row] == Recency::kNever));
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
    if (word.content & piece.spaced & (word.sighting.distance <= kLongestEchoedPhrase)) [[unlikely]]
      look_for_echo(scan, scan.history(piece), word.sighting.distance);
    const std::size_t distance = scan.columns.pair_distance[scan.columns.rows];
    const bool after_word = scan.previous.kind <= text::PieceKind::kIdeograph;
    if (after_word & (distance <= kLongestDoubledPhrase) & !in_fence) [[unlikely]]
      look_for_copy(scan, scan.history(piece), distance);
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
  static constexpr std::uint32_t kLongestEchoedPhrase = 48;
  static constexpr std::uint32_t kLongestDoubledPhrase = 160;

  void look_for_echo(Scan& scan, std::string_view history, std::size_t distance);
  void look_for_copy(Scan& scan, std::string_view history, std::size_t distance);

  Streaks pieces_;
  Recency pairs_;
  Recency phrases_;
  Recency fragments_;
  std::array<text::Key, 2> pair_keys_{};  // The latest first.
  std::array<std::size_t, 3> likely_periods_{};
  std::uint32_t streak_ = 0;
  std::uint32_t unprompted_streak_ = 0;
  std::size_t copy_end_ = 0;  // Of the last that was counted.
  bool open_echo_ = false;    // The last word ended one.
  std::uint32_t closed_echoes_ = 0;
  Misfits misfits_;
  RowRun run_;
  std::uint32_t repeated_run_ = 0;
  std::uint32_t longest_repeated_run_ = 0;
  float most_loop_copies_ = 1;
  std::size_t longest_loop_ = 0;
};

}  // namespace cled::features

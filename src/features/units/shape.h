#pragma once

#include <algorithm>
#include <cstddef>
#include <string_view>

#include "features/marks.h"
#include "features/scan.h"

namespace cled::features {

// What a text is made of, whatever it says: letters, digits, marks, spaces and lines.
class Shape {
 public:
  static void add_space(Scan& scan, const text::Piece& piece) {
    scan.tally.add("spaces", piece.size);
    scan.tally.add("wide_gaps", piece.size == 2 && !piece.wide && scan.previous.kind == kWord);
  }

  // Any piece but a space, before the call for its kind.
  void add(const Scan& scan) { blob_ *= scan.glued; }

  void add_word(Scan& scan, const text::Piece& piece) {
    const bool continued = scan.glued & (scan.previous.kind == kWord);
    word_run_ = (continued ? word_run_ : 0) + piece.size;
    // Other alphabets take more bytes for a letter, and some have no spaces.
    if (piece.script != text::Script::kLatin)
      word_run_ = piece.script <= text::Script::kCyrillic ? word_run_ - piece.size / 2 : 0;
    if (word_run_ > kLongWordLetters) [[unlikely]]
      scan.tally.add("long_words", piece.size);
    longest_word_ = std::max(longest_word_, word_run_);
  }

  void add_mark(Scan& scan, const text::Piece& piece, std::uint8_t traits) {
    const bool pause = (traits & kPause) != 0;
    const bool prose = (traits & kProse) != 0;
    scan.tally.add("prose_marks", piece.size * prose);
    scan.tally.add("code_marks", piece.size * !prose);
    scan.tally.add("sentence_ends", (traits & kStop) != 0);
    scan.tally.add("loose_marks", pause & !scan.glued);
    scan.tally.add("mixed_marks", scan.previous.kind == kMark);
    words_at_punctuation_ = std::max(words_at_punctuation_, scan.words * pause);
  }

  void add_wide_mark(Scan& scan, const text::Piece& piece) {
    scan.tally.add("wide_marks", piece.size);
    scan.tally.add("mixed_marks", scan.previous.kind == kWideMark || scan.previous.kind == kMark);
    words_at_punctuation_ = scan.words;
  }

  void add_number(Scan& scan, const text::Piece& piece) {
    const bool after_letter = scan.glued && scan.previous.kind == kWord;
    scan.tally.add("digits", piece.size);
    scan.tally.add("glued_words", after_letter);
    blob_ += after_letter;
  }

  void add_newline(Scan& scan, const text::Piece& piece) {
    const auto lines = std::count(piece.data, piece.end(), '\n');
    scan.tally.add("newlines", lines);
    scan.tally.add("spaces", piece.size - lines);
    line_start_ = scan.offset;
    blob_ = 0;
    words_at_punctuation_ = scan.words;
  }

  void add_first(const text::Piece& piece) { first_piece_ = shape_of(piece.kind, piece.data[0]); }

  template <typename Rows>
  static void count(const Rows& rows) {
    const Columns& columns = rows.columns;
    const auto size = rows.of(columns.size) & rows.word;
    const auto big = rows.of(columns.capitals) & rows.word;
    const auto big_first = rows.of(columns.capitalised) & rows.word;
    const auto glued = rows.of(columns.glued) != 0;
    const auto ascii = (rows.of(columns.wide) == 0) & rows.word;
    rows.count("pieces", rows.used);
    rows.count("words", rows.word);
    rows.add("letters", size);
    rows.add("capitals", big);
    rows.add("capitalised", big_first);
    rows.count("inner_capitals", (big > big_first) & (big + big < size));
    rows.count("single_letters", (size == 1) & ~glued);

    const auto before = rows.of(columns.first, 1);
    const auto stop = (before == '.') | (before == '!') | (before == '?');
    const auto pause = stop | (before == ',') | (before == ';');
    const auto opener = (big_first != 0) & rows.common;
    rows.count("stray_capitals", opener & (size > 1) & rows.after(kWord) & (before >= 'a'));
    rows.count("small_starts",
               ascii & stop & (rows.of(columns.size, 1) == 1) & ~glued & (big_first == 0));
    rows.count("glued_words", ascii & glued & (pause | rows.after(kNumber)));
    rows.count("glued_sentences", opener & (size > 1) & stop & glued);
  }

  void write(const Scan& scan, Signals& signals) const {
    signals.set("bytes_so_far", scan.offset);
    signals.set("words_so_far", scan.words);
    signals.set("word_run", scan.previous.kind == kWord ? word_run_ : 0);
    signals.set("blob", blob_);
    signals.set("longest_word", longest_word_);
    signals.set("space_run", scan.offset - scan.visible_end);
    signals.set("unpunctuated_run", scan.words - words_at_punctuation_);
    signals.set("line_bytes", scan.offset - line_start_);
    signals.set("first_piece", first_piece_);
    signals.set("last_piece", kAbsent);
    signals.set("last_mark", kAbsent);
    signals.set("open_line", kAbsent);
    signals.set("open_line_sentences", kAbsent);
    signals.set("line_before_mark", kAbsent);
  }

  static void write_last(const Scan& scan, std::string_view history, Signals& signals);

 private:
  static constexpr text::PieceKind kWord = text::PieceKind::kWord;
  static constexpr text::PieceKind kNumber = text::PieceKind::kNumber;
  static constexpr text::PieceKind kMark = text::PieceKind::kMark;
  static constexpr text::PieceKind kWideMark = text::PieceKind::kWideMark;
  static constexpr std::size_t kLongWordLetters = 14;

  std::size_t word_run_ = 0;
  std::size_t longest_word_ = 0;
  std::size_t blob_ = 0;
  std::size_t words_at_punctuation_ = 0;
  std::size_t line_start_ = 0;
  int first_piece_ = -1;
};

}  // namespace cled::features

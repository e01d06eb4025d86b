#include "features/scanner.h"

#include <array>

namespace cled::features {

using text::Piece;
using text::PieceKind;

Scanner::Scanner(const Reading& reading) : artifacts_(reading) {
  const text::WordEntry newline = scan_.lexicon.word(text::kNewlineKey);
  scan_.previous.word_class = newline.word_class;
  scan_.previous.frequency = scan_.columns.frequency[0] = newline.frequency;
  scan_.columns.kind[0] = static_cast<std::uint8_t>(PieceKind::kNewline);
  scan_.columns.size[0] = 1;
  if (!reading.prompt.empty())
    scan_.prompt.emplace(reading.prompt, scan_.lexicon, reading.markup_rows);
  Context::write_first(scan_, reading.channel, signals());
}

[[gnu::always_inline]] inline void Scanner::add_word(const Piece& piece, text::Key key,
                                                     text::WordEntry entry,
                                                     Streaks::Sighting sighting) {
  const bool prompted = scan_.prompt && scan_.prompt->has(text::stem_key(piece));
  const Word word{piece, key, entry, sighting, entry.frequency < text::kCommonFrequency, prompted};
  scripts_.add_word(scan_, word);
  shape_.add_word(scan_, piece);
  repetition_.add_word(scan_, word, syntax_.in_fence());
  artifacts_.add_word(scan_, word, syntax_);
  if (scan_.prompt) context_.add_word(scan_, word);
  if (entry.frequency == 0) [[unlikely]] {
    const bool latin = piece.script == text::Script::kLatin;
    if (latin) artifacts_.add_unknown_word(scan_, piece, syntax_);
    if (latin && !prompted) repetition_.add_strange_word(scan_, piece);
    if (!prompted) familiarity_.add_strange_word(scan_, piece, syntax_.in_fence());
  }
  ++scan_.words;
}

[[gnu::always_inline]] inline void Scanner::add_other(const Piece& piece) {
  if (piece.kind == PieceKind::kMark) {
    const std::uint8_t traits = kMarkTraits[piece.data[0]];
    shape_.add_mark(scan_, piece, traits);
    scripts_.add_mark(scan_, piece, traits);
    syntax_.add_mark(scan_, piece, traits);
    artifacts_.add_mark(scan_, piece, syntax_);
  } else if (piece.kind == PieceKind::kNewline) {
    shape_.add_newline(scan_, piece);
    syntax_.add_newline();
  } else if (piece.kind == PieceKind::kNumber) {
    shape_.add_number(scan_, piece);
    if (scan_.prompt) context_.add_number(scan_, piece);
  } else if (piece.kind == PieceKind::kWideMark) {
    shape_.add_wide_mark(scan_, piece);
    artifacts_.add_wide(scan_, piece, syntax_);
  } else {
    artifacts_.add_broken(scan_, piece, syntax_);
  }
}

// Any piece but a space.
[[gnu::always_inline]] inline void Scanner::add_visible(const Piece& piece, const Keys& keys) {
  const text::WordEntry entry = scan_.lexicon.word(keys.lexical);
  const text::Key pair = text::pair_key(scan_.previous.key, keys.exact);
  const Scan::Previous current{piece.kind,
                               piece.data[0],
                               static_cast<std::uint8_t>(piece.size),
                               static_cast<std::uint8_t>(entry.frequency),
                               static_cast<std::uint8_t>(entry.word_class),
                               static_cast<std::uint8_t>(scan_.lexicon.affinity(keys.lexical_pair)),
                               static_cast<std::int8_t>(scan_.lexicon.class_affinity(
                                   scan_.previous.word_class, entry.word_class)),
                               keys.exact,
                               scan_.offset};
  scan_.glued = scan_.previous.end + piece.size == scan_.offset;

  Columns& columns = scan_.columns;
  const std::size_t row = ++columns.rows;
  columns.kind[row] = static_cast<std::uint8_t>(current.kind);
  columns.size[row] = current.size;
  columns.first[row] = current.first;
  columns.capitals[row] = piece.capitals;
  columns.capitalised[row] = piece.capitalised;
  columns.wide[row] = piece.wide;
  columns.glued[row] = scan_.glued;
  columns.frequency[row] = current.frequency;
  columns.affinity[row] = current.affinity;
  columns.class_affinity[row] = current.class_affinity;

  const Streaks::Sighting sighting = repetition_.add(scan_, keys.exact, pair);
  if (scan_.prompt) context_.add(scan_, keys.exact, pair);
  repetition_.weigh(scan_, piece, keys.exact);
  shape_.add(scan_);
  artifacts_.add(scan_, piece);
  if (piece.is_wordlike()) {
    add_word(piece, keys.exact, entry, sighting);
  } else {
    add_other(piece);
  }
  syntax_.follow_json(scan_, piece);
  if (current.kind != PieceKind::kNewline) {
    if (scan_.visible_end == 0) [[unlikely]] {
      shape_.add_first(piece);
      familiarity_.add_first(scan_);
    }
    scan_.visible_end = scan_.offset;
  }
  scan_.previous = current;
}

void Scanner::add_all(std::span<const Piece> batch, WindowListener& listener) {
  std::array<Keys, text::PieceReader::kBatch> keys;
  text::Key before = lexical_key_;
  for (std::size_t i = 0; i < batch.size(); ++i) {
    const text::Key exact = text::key_of(batch[i]);
    const text::Key lexical = text::lexical_key(batch[i], exact);
    keys[i] = {exact, lexical, text::pair_key(before, lexical)};
    scan_.lexicon.prefetch(lexical, keys[i].lexical_pair);
    before = batch[i].kind == PieceKind::kSpace ? before : lexical;
  }
  lexical_key_ = before;

  for (std::size_t i = 0; i < batch.size(); ++i) {
    const Piece& piece = batch[i];
    scan_.offset += piece.size + piece.spaced;
    scan_.tally.add("spaces", piece.spaced);
    if (piece.kind != PieceKind::kSpace) {
      add_visible(piece, keys[i]);
    } else {
      Shape::add_space(scan_, piece);
      if (piece.wide) artifacts_.add_wide(scan_, piece, syntax_);
    }
    if (scan_.offset - scan_.window.span.end >= kWindowBytes) {
      close_window(piece.end());
      listener.on_window(scan_.window);
    }
  }
}

void Scanner::close_window(const char* end) {
  Window& window = scan_.window;
  window.recent = {window.span.start, scan_.offset};
  window.span = {window.span.end, scan_.offset};
  for (std::size_t start = 1; start <= scan_.columns.rows; start += Columns::kLanes) {
    const Rows<Columns::kLanes> rows(scan_.columns, start, scan_.tally);
    Shape::count(rows);
    repetition_.count(rows);
    familiarity_.count(rows);
    if (scan_.prompt) context_.count(rows);
  }
  const std::size_t bytes = window.span.end - window.span.start;
  syntax_.count_window(scan_.tally, bytes);
  scan_.tally.close(bytes, window.signals);

  shape_.write(scan_, window.signals);
  repetition_.write(scan_, scan_.reader.history(end));
  familiarity_.write(window.signals);
  scripts_.write(window.signals);
  syntax_.write(window.signals);
  artifacts_.write(window.signals);
  context_.write(scan_, scripts_, repetition_.most_loop_copies(), window.signals);
  scan_.columns.begin_window();
}

void Scanner::feed(std::string_view chunk, WindowListener& listener) {
  scan_.reader.feed(chunk, [&](std::span<const Piece> batch) { add_all(batch, listener); });
}

Window& Scanner::finish(const Ending& ending, WindowListener& listener) {
  scan_.reader.finish([&](std::span<const Piece> batch) { add_all(batch, listener); });
  close_window(scan_.reader.end());
  const std::string_view history = scan_.reader.history(scan_.reader.end());
  Shape::write_last(scan_, history, signals());
  Repetition::write_last(scan_, history, signals());
  Familiarity::write_last(scan_, lexical_key_, signals());
  context_.write_last(scan_, ending, signals());
  return scan_.window;
}

}  // namespace cled::features

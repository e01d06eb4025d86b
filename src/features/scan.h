#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "cled/channel.h"
#include "features/columns.h"
#include "features/markup.h"
#include "features/prompt.h"
#include "features/recency.h"
#include "features/window.h"

namespace cled::features {

// How one text is to be read.
struct Reading {
  std::string_view prompt{};  // An empty one is none.
  Channel channel = Channel::kContent;
  std::size_t markup_rows = markup_table_rows();  // A stored detector knows only so many.
};

// A word or an ideograph, with what was looked up for it.
struct Word {
  const text::Piece& piece;
  text::Key key;
  text::WordEntry entry;
  Streaks::Sighting sighting;
  bool content;   // It is not among the commonest.
  bool prompted;  // The prompt has its stem.
};

// What all units see of the text. It stands as it did before the current piece, but for `offset`
// and `glued`.
struct Scan {
  // The last piece that is not a space.
  struct Previous {
    text::PieceKind kind = text::PieceKind::kNewline;
    char first = '\n';
    std::uint8_t size = 1;
    std::uint8_t frequency = 0;
    std::uint8_t word_class = 0;
    std::uint8_t affinity = 0;  // With the piece before it, as is the next.
    std::int8_t class_affinity = 0;
    text::Key key = text::kNewlineKey;
    std::size_t end = 0;
  };

  // Remembers that the last `size` bytes are a clue. Gives whether they begin a cluster.
  bool note(Clue clue, std::size_t size) {
    constexpr std::size_t kMaxGap = 64;
    Span& span = window.clues[static_cast<std::size_t>(clue)];
    const bool fresh = span.end == 0 || offset - size > span.end + kMaxGap;
    span = {fresh ? offset - size : span.start, offset};
    return fresh;
  }

  [[nodiscard]] std::string_view history(const text::Piece& piece) const {
    return reader.history(piece.end());
  }

  std::size_t offset = 0;  // Of the end of the current piece.
  bool glued = false;      // No white space came before it.
  Previous previous;
  std::size_t words = 0;
  std::size_t visible_end = 0;  // Of the last piece that is not white space.
  text::Lexicon lexicon = text::Lexicon::builtin();
  Tally tally;
  Columns columns;
  Window window;
  std::optional<Prompt> prompt;
  text::PieceReader reader;
};

}  // namespace cled::features

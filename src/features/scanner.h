#pragma once

#include <span>
#include <string_view>

#include "cled/ending.h"
#include "features/scan.h"
#include "features/units/artifacts.h"
#include "features/units/context.h"
#include "features/units/familiarity.h"
#include "features/units/repetition.h"
#include "features/units/scripts.h"
#include "features/units/shape.h"
#include "features/units/syntax.h"

namespace cled::features {

// Cuts any bytes into pieces and windows, and shows each to the units that measure them. It takes
// one pass, constant memory and no allocation. How the text is cut into chunks changes nothing.
class Scanner {
 public:
  // Keeps no reference to the prompt.
  explicit Scanner(const Reading& reading);

  void feed(std::string_view chunk, WindowListener& listener);

  // Gives the last window, which ends with the text and may be empty. Call it once.
  Window& finish(const Ending& ending, WindowListener& listener);

  // For levels that are measured before the text gets here.
  Signals& signals() { return scan_.window.signals; }

 private:
  struct Keys {
    text::Key exact;
    text::Key lexical;
    text::Key lexical_pair;  // With the piece before.
  };

  void add_all(std::span<const text::Piece> batch, WindowListener& listener);
  void add_visible(const text::Piece& piece, const Keys& keys);
  void add_word(const text::Piece& piece, text::Key key, text::WordEntry entry,
                Streaks::Sighting sighting);
  void add_other(const text::Piece& piece);
  void close_window(const char* end);

  Shape shape_;
  Syntax syntax_;
  Familiarity familiarity_;
  Artifacts artifacts_;
  Context context_;
  Scripts scripts_;
  text::Key lexical_key_ = text::kNewlineKey;  // The last of the last batch.
  Repetition repetition_;
  Scan scan_;
};

}  // namespace cled::features

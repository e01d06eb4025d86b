#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "cled/ending.h"
#include "features/json_syntax.h"
#include "features/ledger.h"
#include "features/prompt.h"
#include "features/repetition.h"
#include "features/signals.h"
#include "features/tally.h"
#include "text/lexicon.h"

namespace cled::features {

// Bytes of the text.
struct Span {
  std::size_t start = 0;
  std::size_t end = 0;
};

// Things that can be pointed at. They explain a verdict, and keep the trees from stopping early.
enum class Clue { kLeakedToken, kEncoding, kJson, kForeign, kMisspelt, kDoubled, kCount };

struct Window {
  Signals signals;
  Span span;
  Span recent;  // With the window before it.
  Span loop;
  // Of each kind, the latest cluster.
  std::array<Span, static_cast<std::size_t>(Clue::kCount)> clues{};

  // Whether something that healthy text seldom has came after byte `since`.
  [[nodiscard]] bool has_rare_clue(std::size_t since) const {
    const float bytes_per_token = signals[Level::bytes_per_token];
    return std::max({clue(Clue::kLeakedToken).end, clue(Clue::kEncoding).end, clue(Clue::kJson).end,
                     clue(Clue::kForeign).end, clue(Clue::kDoubled).end}) > since ||
           signals[Level::loop_copies] >= 2 || (bytes_per_token >= 0 && bytes_per_token < 2);
  }
  [[nodiscard]] Span clue(Clue kind) const { return clues[static_cast<std::size_t>(kind)]; }
};

class WindowListener {
 public:
  virtual ~WindowListener() = default;
  virtual void on_window(const Window& window) = 0;
};

// One pass over any bytes, in constant memory and with no allocation. How the text is cut into
// chunks changes nothing.
class Scanner {
 public:
  // An empty prompt is none. Keeps no reference to it.
  explicit Scanner(std::string_view prompt);

  void feed(std::string_view chunk, WindowListener& listener);

  // Gives the last window, which ends with the text and may be empty. Call it once.
  const Window& finish(const Ending& ending, WindowListener& listener);

 private:
  using Piece = text::Piece;

  // Of the last piece that is not a space.
  struct Previous {
    text::PieceKind kind = text::PieceKind::kNewline;
    char first = '\n';
    unsigned kin = 0;
    text::Key key = text::kNewlineKey;
    std::size_t end = 0;
  };

  struct Keys {
    text::Key exact;
    text::Key lexical;
    text::Key lexical_pair;  // With the piece before.
  };

  void add_all(std::span<const Piece> batch, WindowListener& listener);
  void add(const Piece& piece, const Keys& keys, WindowListener& listener);
  void add_word(const Piece& piece, text::Key key, text::WordEntry entry,
                Streaks::Sighting sighting);
  void add_unknown_word(const Piece& piece, bool familiar);
  void add_script(const Piece& piece);
  void add_mark(const Piece& piece);
  void add_bracket(const Piece& piece);
  void add_json(const Piece& piece);
  void add_other(const Piece& piece);
  void add_artifacts(const Piece& piece);
  void add_artifact(const Piece& piece, Rate rate, Clue clue, std::size_t size, unsigned count);
  void enter(const Piece& piece, const Keys& keys, text::WordEntry entry, std::uint32_t distance);
  bool note(Clue clue, std::size_t size);  // Whether it begins a cluster.
  [[nodiscard]] bool after_single() const { return ledger_.size[ledger_.rows - 1] == 1; }
  [[nodiscard]] bool is_foreign(text::Script script) const;

  void close_window(const char* end);
  void write_loop(std::string_view history);
  void write_prompt_levels();

  text::Lexicon lexicon_ = text::Lexicon::builtin();
  std::optional<Prompt> prompt_;
  Ledger ledger_;
  Tally tally_;
  Window window_;
  Previous previous_;
  text::Key lexical_key_ = text::kNewlineKey;  // The last of the last batch.
  std::size_t offset_ = 0;                     // Of the end of the current piece.
  bool glued_ = false;                         // No white space came before the current piece.

  Streaks pieces_;
  Recency fragments_;
  std::array<text::Key, 2> pair_keys_{};  // The latest first.
  Recency pairs_;
  Recency phrases_;
  std::array<std::size_t, 3> likely_periods_{};
  std::uint32_t streak_ = 0;
  std::uint32_t unprompted_streak_ = 0;
  float most_loop_copies_ = 1;
  std::size_t longest_loop_ = 0;

  Tongues tongues_;
  text::Script script_ = text::Script::kNone;  // Of the last word.
  std::uint32_t scripts_ = 0;                  // A bit for each that has come.
  bool foreign_ = false;                       // That script, when it began.
  bool unintroduced_ = false;                  // It is foreign, and no mark has set it off yet.
  std::size_t bare_foreign_ = 0;               // Foreign passages that no mark set off at all.
  unsigned language_ = 0;                      // Of the last word that told.
  std::size_t words_ = 0;
  std::size_t word_run_ = 0;
  std::size_t longest_word_ = 0;
  std::size_t blob_ = 0;         // Turns between letters and digits since the last white space.
  std::size_t visible_end_ = 0;  // Of the last piece that is not white space.
  std::size_t words_at_punctuation_ = 0;
  std::size_t line_start_ = 0;
  Ledger::Worst worst_so_far_;
  unsigned worst_spelling_ = 0;
  unsigned last_affinity_ = 0;
  int last_kin_ = 0;
  int first_piece_ = -1;
  unsigned first_pair_ = 0;

  std::size_t prompt_words_ = 0;  // Distinct ones.
  std::size_t unprompted_run_ = 0;
  std::size_t new_names_ = 0;
  std::size_t new_numbers_ = 0;

  JsonSyntax json_;
  bool tool_call_ = false;
  std::size_t tag_end_ = 0;     // Of the last `>` or `]`, or of a `[` straight after one.
  std::uint64_t brackets_ = 0;  // Two bits for each open one, innermost lowest.
  bool in_fence_ = false;
  bool in_backticks_ = false;
  bool in_quotes_ = false;
  bool about_artifacts_ = false;

  text::PieceReader reader_;
};

}  // namespace cled::features

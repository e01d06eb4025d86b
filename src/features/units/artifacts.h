#pragma once

#include <array>
#include <cstddef>
#include <cstdlib>
#include <string_view>
#include <utility>

#include "features/scan.h"
#include "features/units/syntax.h"

namespace cled::features {

// What a template, a parser, a tokeniser or a decoder leaves behind when it goes wrong.
class Artifacts {
 public:
  explicit Artifacts(const Reading& reading)
      : markup_rows_(reading.markup_rows), is_reasoning_(reading.channel == Channel::kReasoning) {}

  // Any piece but a space, before the call for its kind.
  void add(Scan& scan, const text::Piece& piece) {
    if (role_bytes_ != 0) [[unlikely]]
      settle_role(scan, piece);
  }

  void add_word(Scan& scan, const Word& word, const Syntax& syntax) {
    const text::Piece& piece = word.piece;
    if (piece.wide & (piece.script == text::Script::kLatin)) [[unlikely]]
      add_wide(scan, piece, syntax);
    if (kRoles[word.key >> kRoleShift & 31] == word.key) [[unlikely]]
      add_role(scan, piece, syntax);
    if (scan.previous.first == '\\') [[unlikely]]
      add_escape(scan, piece, syntax);
  }

  void add_mark(Scan& scan, const text::Piece& piece, const Syntax& syntax) {
    // Of a run of one mark, the first may close a tag.
    const std::string_view history = scan.reader.history(piece.data + 1);
    if (piece.data[0] == '>' || piece.data[0] == ']') add_special_token(scan, piece, syntax);
    if (const auto markup = markup_at_end(history, markup_rows_)) [[unlikely]]
      add_markup(scan, piece, syntax, markup->kind, markup->end - markup->start + piece.size - 1);
  }

  // A Latin word that the lexicon lacks.
  void add_unknown_word(Scan& scan, const text::Piece& piece, const Syntax& syntax);
  // A space, a Latin word or a mark that is not ASCII.
  void add_wide(Scan& scan, const text::Piece& piece, const Syntax& syntax);
  void add_broken(Scan& scan, const text::Piece& piece, const Syntax& syntax);

  void write(Signals& signals) const {
    signals.set("in_reasoning", is_reasoning_ || in_reasoning_tags_);
    signals.set("opens_with_role", opens_with_role_);
  }

 private:
  // A hash table with no collisions, or it would not compile.
  static constexpr unsigned kRoleShift = 8;
  static constexpr auto kRoles = [] {
    std::array<text::Key, 32> keys{};
    for (const std::string_view role : {"user", "assistant", "human", "system", "instruction"}) {
      const text::Key key = text::key_of_word(role);
      if (std::exchange(keys[key >> kRoleShift & 31], key) != 0) std::abort();
    }
    return keys;
  }();

  // Gives whether it counted under `rate`, and not as quoted.
  bool add_artifact(Scan& scan, const text::Piece& piece, const Syntax& syntax, Rate rate,
                    Clue clue, std::size_t size, unsigned count);
  void add_special_token(Scan& scan, const text::Piece& piece, const Syntax& syntax);
  void add_markup(Scan& scan, const text::Piece& piece, const Syntax& syntax, MarkupKind kind,
                  std::size_t size);
  void add_role(Scan& scan, const text::Piece& piece, const Syntax& syntax);
  void settle_role(Scan& scan, const text::Piece& next);
  static void add_escape(Scan& scan, const text::Piece& piece, const Syntax& syntax);

  std::size_t markup_rows_;
  bool is_reasoning_;
  bool about_artifacts_ = false;
  bool in_reasoning_tags_ = false;
  bool opens_with_role_ = false;
  // The last piece was a role where a turn could begin, and the next one tells whether it does.
  std::size_t role_bytes_ = 0;
  bool role_may_be_bare_ = false;
};

}  // namespace cled::features

#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "features/language_mix.h"
#include "features/marks.h"
#include "features/scan.h"

namespace cled::features {

// Which scripts and languages a text is in, and words that stray from them.
class Scripts {
 public:
  using Script = text::Script;

  [[nodiscard]] Script last_script() const { return script_; }
  [[nodiscard]] const LanguageMix& languages() const { return languages_; }

  void add_word(Scan& scan, const Word& word) {
    if (word.piece.script != script_) [[unlikely]]
      change_script(scan, word.piece);
    languages_.add(word.piece, word.entry);
    if (word.entry.language * (word.entry.language ^ language_) != 0) [[unlikely]]
      scan.tally.add("language_switches", std::exchange(language_, word.entry.language) != 0);
    if (!word.piece.wide) return;
    scan.tally.add("wide_letters", word.piece.size);
    if (!foreign_) return;
    scan.tally.add("foreign_letters", word.piece.size);
    scan.note(Clue::kForeign, word.piece.size);
  }

  void add_mark(Scan& scan, const text::Piece& piece, std::uint8_t traits) {
    if (!unintroduced_) [[likely]]
      return;
    scan.tally.add("foreign_entries", (traits & kPause) != 0 || piece.data[0] == ')');
    unintroduced_ = false;
  }

  void write(Signals& signals) const {
    // Ordered by how well the lexicon knows them.
    signals.set("script_group", (script_ > Script::kLatin) + (script_ > Script::kCyrillic) +
                                    (script_ > Script::kHangul));
    signals.set("scripts", std::popcount(seen_));
    signals.set("bare_foreign", bare_passages_);
    signals.set("foreign_passages", passages_);
  }

 private:
  static constexpr std::size_t kForeignBelowOneIn = 8;  // Of the main script's bytes.
  // Japanese mixes Han and kana, and may well begin with Han alone.
  static constexpr std::size_t kHanForEachKana = 4;
  static constexpr std::size_t kOpeningWords = 16;

  static bool is_ideographic(Script script) {
    return script >= Script::kHan && script <= Script::kHangul;
  }
  static bool is_japanese(Script script) {
    return script == Script::kHan || script == Script::kKana;
  }

  [[nodiscard]] bool is_foreign(const Scan& scan, Script script) const {
    if (script == Script::kLatin || (scan.prompt && scan.prompt->languages.bytes_of(script) > 0))
      return false;
    std::size_t own = languages_.bytes_of(script);
    if (script == Script::kHan) own += kHanForEachKana * languages_.bytes_of(Script::kKana);
    if (script == Script::kKana && scan.words < kOpeningWords)
      own += languages_.bytes_of(Script::kHan);
    return kForeignBelowOneIn * own < languages_.bytes_of_main_script();
  }

  [[gnu::noinline]] void change_script(Scan& scan, const text::Piece& piece) {
    const Script before = std::exchange(script_, piece.script);
    if (foreign_ && is_japanese(before) && is_japanese(script_)) return;  // One foreign passage.
    const bool was_foreign = foreign_;
    const bool after_word = scan.previous.kind <= text::PieceKind::kIdeograph;
    // A lone Greek letter is mathematics.
    foreign_ = !(script_ == Script::kGreek && piece.size == 2) && is_foreign(scan, script_);
    seen_ |= 1U << static_cast<unsigned>(script_);
    passages_ += foreign_;
    if (before == Script::kNone) return;
    if (!foreign_ && !was_foreign && (is_ideographic(before) || is_ideographic(script_))) return;
    scan.tally.add("script_switches");
    scan.tally.add("glued_scripts", after_word && scan.glued);
    // A foreign word that is meant has a bracket, a quotation mark or a dash on one side at least.
    if (was_foreign && after_word) {
      scan.tally.add("foreign_entries");
      bare_passages_ += unintroduced_;
    }
    unintroduced_ =
        foreign_ && (after_word || is_mark_with(scan.previous.kind, scan.previous.first, kPause));
  }

  LanguageMix languages_;
  Script script_ = Script::kNone;  // Of the last word.
  bool foreign_ = false;           // That script, when it began.
  bool unintroduced_ = false;      // It is foreign, and no mark has set it off yet.
  std::uint32_t seen_ = 0;         // A bit for each script.
  unsigned language_ = 0;          // Of the last word that told.
  std::size_t passages_ = 0;
  std::size_t bare_passages_ = 0;
};

}  // namespace cled::features

// What each piece adds to the counts, beyond the ledger's. scanner_levels.cc ends the windows.

#include "features/scanner.h"

#include <algorithm>
#include <utility>

#include "features/artifacts.h"
#include "features/marks.h"

namespace cled::features {
namespace {

using text::Key;
using text::PieceKind;
using text::Script;
using enum Rate;

// Whether it is a known pair of words that has lost its space.
bool is_two_words(const text::Piece& word, const text::Lexicon& lexicon) {
  constexpr unsigned kLeastFrequency = 4;
  if (word.wide || word.capitals > word.capitalised) return false;
  for (std::uint32_t size = 2; size + 2 <= word.size; ++size) {
    const Key first = text::key_of({word.data, size, PieceKind::kWord});
    if (lexicon.word(first).frequency < kLeastFrequency) continue;
    const Key second = text::key_of({word.data + size, word.size - size, PieceKind::kWord});
    const unsigned frequency = lexicon.word(second).frequency;
    if (frequency >= kCommonFrequency + 2 ||
        (frequency >= kLeastFrequency && lexicon.affinity(text::pair_key(first, second)) != 0)) {
      return true;
    }
  }
  return false;
}

bool is_ideographic(Script script) { return script >= Script::kHan && script <= Script::kHangul; }

}  // namespace

Scanner::Scanner(std::string_view prompt) {
  const text::WordEntry newline = lexicon_.word(text::kNewlineKey);
  previous_.kin = newline.kin;
  ledger_.kind[0] = static_cast<std::uint8_t>(PieceKind::kNewline);
  ledger_.size[0] = 1;
  ledger_.frequency[0] = newline.frequency;
  if (!prompt.empty()) prompt_.emplace(prompt, lexicon_);
}

bool Scanner::note(Clue clue, std::size_t size) {
  constexpr std::size_t kMaxGap = 64;
  Span& span = window_.clues[static_cast<std::size_t>(clue)];
  const bool fresh = span.end == 0 || offset_ - size > span.end + kMaxGap;
  span = {fresh ? offset_ - size : span.start, offset_};
  return fresh;
}

void Scanner::add_artifact(const Piece& piece, Rate rate, Clue clue, std::size_t size,
                           unsigned count) {
  if (count == 0) return;
  const bool first_of_cluster = note(clue, size);
  about_artifacts_ =
      about_artifacts_ || (first_of_cluster && speaks_of_artifacts(reader_.history(piece.end())));
  // An answer about tokenisers or encodings shows them as code or in quotes.
  const bool quoted = about_artifacts_ || in_backticks_ || in_fence_ ||
                      (in_quotes_ && json_.state() == JsonSyntax::State::kNone);
  tally_[quoted ? quoted_artifacts : rate] += static_cast<std::int32_t>(count);
}

void Scanner::add_artifacts(const Piece& piece) {
  const WideArtifacts found = wide_artifacts_at_end(reader_.history(piece.end()), piece.size);
  add_artifact(piece, mojibake, Clue::kEncoding, piece.size, found.mojibake);
  add_artifact(piece, leaked_tokens, Clue::kLeakedToken, piece.size, found.token_marks);
}

bool Scanner::is_foreign(Script script) const {
  if (script == Script::kLatin || (prompt_ && prompt_->tongues.bytes_of(script) > 0)) return false;
  std::size_t own = tongues_.bytes_of(script);
  // Japanese mixes these two.
  if (script == Script::kHan) own += 4 * tongues_.bytes_of(Script::kKana);
  if (script == Script::kKana && words_ < 16) own += tongues_.bytes_of(Script::kHan);
  return 8 * own < tongues_.bytes_of(tongues_.main_script());
}

// The script differs from the last word's.
void Scanner::add_script(const Piece& piece) {
  const Script before = std::exchange(script_, piece.script);
  const auto is_japanese = [](Script script) {
    return script == Script::kHan || script == Script::kKana;
  };
  if (foreign_ && is_japanese(before) && is_japanese(script_)) return;  // One foreign passage.
  const bool was_foreign = foreign_;
  const bool after_word = previous_.kind <= PieceKind::kIdeograph;
  // A lone Greek letter is mathematics.
  foreign_ = !(piece.script == Script::kGreek && piece.size == 2) && is_foreign(piece.script);
  scripts_ |= 1U << static_cast<unsigned>(piece.script);
  if (before == Script::kNone) return;
  const bool native_ideographs =
      !foreign_ && !was_foreign && (is_ideographic(before) || is_ideographic(piece.script));
  if (native_ideographs) return;
  ++tally_[script_switches];
  tally_[glued_scripts] += after_word && glued_;
  // A foreign word that is meant has a bracket, a quotation mark or a dash on one side at least.
  if (was_foreign && after_word) {
    ++tally_[foreign_entries];
    bare_foreign_ += unintroduced_;
  }
  unintroduced_ = foreign_ && (after_word || is_mark_with(previous_.kind, previous_.first, kPause));
}

void Scanner::add_unknown_word(const Piece& piece, bool familiar) {
  ++tally_[unknown_words];
  if (familiar) return;
  ++tally_[strange_words];
  // The lexicon knows too little of how other scripts spell.
  if (piece.script > Script::kCyrillic) return;
  for (std::uint32_t at = 0; piece.script == Script::kLatin && at + 4 <= piece.size; ++at) {
    const Key fragment = text::mix((text::load_bytes(piece.data + at) | text::kCaseBits) << 32);
    const std::uint32_t distance = fragments_.note(fragment, offset_ - piece.size + at + 4);
    tally_[fragment_repeats] += distance <= kCloseBytes;
    tally_[stammers] += distance <= at;  // Within this very word.
  }
  // Only amid known words, since it would be slow over a whole unknown language.
  if (!in_fence_ && ledger_.frequency[ledger_.rows - 1] >= 6 && is_two_words(piece, lexicon_)) {
    ++tally_[joined_words];
    note(Clue::kMisspelt, piece.size);
  }
  constexpr unsigned kUsualBits = 3;
  const unsigned bits = lexicon_.spelling_surprise(piece);
  const unsigned excess = bits - std::min(bits, kUsualBits * (piece.size + 1));
  tally_[misspelling] += static_cast<std::int32_t>(excess);
  worst_spelling_ = std::max(worst_spelling_, excess);
  if (excess >= 12 || piece.size >= 20) note(Clue::kMisspelt, piece.size);
}

inline void Scanner::add_word(const Piece& piece, Key key, text::WordEntry entry,
                              Streaks::Sighting sighting) {
  const auto size = static_cast<std::int32_t>(piece.size);
  const bool content = entry.frequency < kCommonFrequency;
  const bool continued = glued_ & (previous_.kind == PieceKind::kWord);
  if (piece.script != script_) [[unlikely]]
    add_script(piece);
  tongues_.add(piece, entry);
  ++words_;
  if (entry.language * (entry.language ^ language_) != 0) [[unlikely]]
    tally_[language_switches] += std::exchange(language_, entry.language) != 0;

  if (key == previous_.key) [[unlikely]] {
    ++tally_[doubled_words];
    note(Clue::kDoubled, std::min<std::size_t>(offset_, 2 * piece.size + piece.spaced));
  }

  word_run_ = (continued ? word_run_ : 0) + piece.size;
  if (piece.wide) {
    tally_[wide_letters] += size;
    if (piece.script == Script::kLatin) {
      add_artifacts(piece);
    } else {
      // Other alphabets take more bytes for a letter, and some have no spaces.
      word_run_ = piece.script <= Script::kCyrillic ? word_run_ - piece.size / 2 : 0;
    }
    if (foreign_) {
      tally_[foreign_letters] += size;
      note(Clue::kForeign, piece.size);
    }
  }
  if (word_run_ > 14) [[unlikely]]
    tally_[long_words] += size;
  longest_word_ = std::max(longest_word_, word_run_);

  bool prompted = false;
  if (prompt_) {
    const bool repeated = sighting.distance != Recency::kNever;
    const bool after_stop = is_mark_with(previous_.kind, previous_.first, kStop) & after_single();
    prompted = prompt_->has(text::stem_key(piece));
    tally_[prompt_words] += content & prompted;
    tally_[unprompted_repeats] += content & !prompted & repeated;
    prompt_words_ += content & prompted & !repeated;
    unprompted_run_ = content & prompted ? 0 : unprompted_run_ + content;
    new_names_ += content & !prompted & !repeated & piece.capitalised & !after_stop;
  }
  if (const std::uint32_t streak = sighting.streak * content;
      streak > std::min(streak_, unprompted_streak_)) {
    streak_ = std::max(streak_, streak);
    if (!prompted && !in_fence_) unprompted_streak_ = std::max(unprompted_streak_, streak);
  }
  if (entry.frequency == 0) [[unlikely]]
    add_unknown_word(piece, prompted);
}

void Scanner::add_bracket(const Piece& piece) {
  const char c = piece.data[0];
  const std::uint64_t kind = c == '(' || c == ')' ? 1 : c == '[' || c == ']' ? 2 : 3;
  if (c == '(' || c == '[' || c == '{') {
    for (std::uint32_t i = 0; i < piece.size; ++i) brackets_ = brackets_ << 2 | kind;
    return;
  }
  // "1)" and "a)" number a list, and ":)" smiles.
  if (c == ')' && brackets_ == 0 && (after_single() || previous_.kind == PieceKind::kNumber))
    return;
  for (std::uint32_t i = 0; i < piece.size; ++i) {
    tally_[bracket_errors] += (brackets_ & 3) != kind;
    brackets_ >>= 2;
  }
}

inline void Scanner::add_mark(const Piece& piece) {
  const char c = piece.data[0];
  const std::uint8_t traits = kMarkTraits[c];
  const bool pause = (traits & kPause) != 0;
  tally_[(traits & kProse) != 0 ? prose_marks : code_marks] +=
      static_cast<std::int32_t>(piece.size);
  tally_[sentence_ends] += (traits & kStop) != 0;
  tally_[loose_marks] += pause & !glued_;
  tally_[mixed_marks] += previous_.kind == PieceKind::kMark;
  if (unintroduced_) [[unlikely]] {
    tally_[foreign_entries] += pause || c == ')';
    unintroduced_ = false;
  }
  words_at_punctuation_ = std::max(words_at_punctuation_, words_ * pause);
  if ((traits & kStructure) == 0) return;

  const bool after_tag = tag_end_ == visible_end_;
  if (c == '>' || c == ']' || (c == '[' && after_tag)) tag_end_ = offset_;
  if (c == '`') {
    bool& inside = piece.size >= 3 ? in_fence_ : in_backticks_;
    inside = !inside;
  } else if (c == '"') {
    in_quotes_ ^= (piece.size & 1) != 0;
  } else if (c != '>') {
    add_bracket(piece);
  }
  if (c == '>' || c == ']') {
    const std::string_view history = reader_.history(piece.end());
    const std::size_t size =
        special_token_at_end(history.substr(0, history.size() - piece.size + 1));
    add_artifact(piece, leaked_tokens, Clue::kLeakedToken, size + piece.size - 1, size > 0);
  }
  // JSON is followed where it is the answer itself, or comes straight after a tag.
  if (c == '{' && json_.state() <= JsonSyntax::State::kClosed && !in_fence_ && !in_backticks_ &&
      (words_ == 0 || after_tag)) {
    json_.open();
  }
}

void Scanner::add_other(const Piece& piece) {
  const auto size = static_cast<std::int32_t>(piece.size);
  if (piece.kind == PieceKind::kNumber) {
    tally_[digits] += size;
    const bool after_letter = glued_ && previous_.kind == PieceKind::kWord;
    tally_[glued_words] += after_letter;
    blob_ += after_letter;
    new_numbers_ += prompt_ && !prompt_->has(text::stem_key(piece));
  } else if (piece.kind == PieceKind::kNewline) {
    const auto lines = static_cast<std::int32_t>(std::count(piece.data, piece.end(), '\n'));
    tally_[newlines] += lines;
    tally_[spaces] += size - lines;
    line_start_ = offset_;
    blob_ = 0;
    words_at_punctuation_ = words_;
    in_backticks_ = in_quotes_ = false;
  } else if (piece.kind == PieceKind::kWideMark) {
    tally_[wide_marks] += size;
    tally_[mixed_marks] +=
        previous_.kind == PieceKind::kWideMark || previous_.kind == PieceKind::kMark;
    words_at_punctuation_ = words_;
    add_artifacts(piece);
  } else {
    add_artifact(piece, broken, Clue::kEncoding, piece.size, 1);
  }
}

inline void Scanner::enter(const Piece& piece, const Keys& keys, text::WordEntry entry,
                           std::uint32_t distance) {
  const Key pair = text::pair_key(previous_.key, keys.exact);
  const Key phrase = pair ^ std::rotl(pair_keys_[1], 23);
  pair_keys_ = {pair, pair_keys_[0]};
  const std::size_t row = ++ledger_.rows;
  ledger_.kind[row] = static_cast<std::uint8_t>(piece.kind);
  ledger_.size[row] = piece.size;
  ledger_.first[row] = piece.data[0];
  ledger_.capitals[row] = piece.capitals;
  ledger_.capitalised[row] = piece.capitalised;
  ledger_.wide[row] = piece.wide;
  ledger_.glued[row] = glued_;
  ledger_.frequency[row] = entry.frequency;
  ledger_.affinity[row] = last_affinity_ = lexicon_.affinity(keys.lexical_pair);
  last_kin_ = lexicon_.kin_affinity(previous_.kin, entry.kin);
  ledger_.kin[row] = static_cast<std::int8_t>(last_kin_);
  if (prompt_) ledger_.pair_prompted[row] = prompt_->has(pair);
  ledger_.piece_distance[row] = distance;
  ledger_.pair_distance[row] = pairs_.note(pair, offset_);
  ledger_.phrase_distance[row] = phrases_.note(phrase, offset_);
}

inline void Scanner::add(const Piece& piece, const Keys& keys, WindowListener& listener) {
  offset_ += piece.size + piece.spaced;
  tally_[spaces] += piece.spaced;
  if (piece.kind == PieceKind::kSpace) {
    tally_[spaces] += static_cast<std::int32_t>(piece.size);
    tally_[wide_gaps] += piece.size == 2 && !piece.wide && previous_.kind == PieceKind::kWord;
    if (piece.wide) add_artifacts(piece);
  } else {
    glued_ = previous_.end + piece.size == offset_;
    blob_ *= glued_;
    const Key key = keys.exact;
    const text::WordEntry entry = lexicon_.word(keys.lexical);
    const Streaks::Sighting sighting = pieces_.note(key, offset_);
    enter(piece, keys, entry, sighting.distance);
    if (piece.is_wordlike()) {
      add_word(piece, key, entry, sighting);
    } else if (piece.kind == PieceKind::kMark) {
      add_mark(piece);
    } else {
      add_other(piece);
    }
    if (json_.state() == JsonSyntax::State::kOpen) [[unlikely]]
      add_json(piece);
    if (piece.kind != PieceKind::kNewline) {
      if (visible_end_ == 0) [[unlikely]] {
        first_piece_ = shape_of(piece.kind, piece.data[0]);
        first_pair_ = last_affinity_;
      }
      visible_end_ = offset_;
    }
    previous_ = {piece.kind, piece.data[0], entry.kin, key, offset_};
  }
  if (offset_ - window_.span.end >= kWindowBytes) {
    close_window(piece.end());
    listener.on_window(window_);
  }
}

void Scanner::add_json(const Piece& piece) {
  const std::string_view text(piece.data, piece.size);
  tool_call_ |= previous_.first == '"' &&
                (text == "arguments" || text == "parameters" || (text == "name" && brackets_ < 16));
  json_.add(piece);
  if (json_.state() == JsonSyntax::State::kBroken) note(Clue::kJson, piece.size);
}

void Scanner::add_all(std::span<const Piece> batch, WindowListener& listener) {
  std::array<Keys, text::PieceReader::kBatch> keys;
  Key before = lexical_key_;
  for (std::size_t i = 0; i < batch.size(); ++i) {
    const Key exact = text::key_of(batch[i]);
    const Key lexical = text::lexical_key(batch[i], exact);
    keys[i] = {exact, lexical, text::pair_key(before, lexical)};
    lexicon_.prefetch(lexical, keys[i].lexical_pair);
    before = batch[i].kind == PieceKind::kSpace ? before : lexical;
  }
  lexical_key_ = before;
  const Keys* next = keys.data();
  for (const Piece& piece : batch) add(piece, *next++, listener);
}

void Scanner::feed(std::string_view chunk, WindowListener& listener) {
  reader_.feed(chunk, [&](std::span<const Piece> batch) { add_all(batch, listener); });
}

const Window& Scanner::finish(const Ending& ending, WindowListener& listener) {
  reader_.finish([&](std::span<const Piece> batch) { add_all(batch, listener); });
  close_window(reader_.end());

  Signals& signals = window_.signals;
  signals[Level::last_piece] = static_cast<float>(shape_of(previous_.kind, previous_.first));
  if (previous_.kind != PieceKind::kNewline) {
    last_affinity_ = lexicon_.affinity(text::pair_key(lexical_key_, text::kNewlineKey));
    last_kin_ = lexicon_.kin_affinity(previous_.kin, lexicon_.word(text::kNewlineKey).kin);
  }
  signals[Level::last_pair] = static_cast<float>(last_affinity_);
  signals[Level::last_surprise] =
      static_cast<float>(std::max(0, -last_kin_ - 2) * (last_affinity_ < 3));
  // The addition allows for the marks around a short answer.
  if (ending.tokens.value_or(0) > 1)
    signals[Level::bytes_per_token] =
        static_cast<float>(offset_ + 8) / static_cast<float>(*ending.tokens);
  signals[Level::finish_reason] = static_cast<float>(ending.finish_reason);
  return window_;
}

}  // namespace cled::features

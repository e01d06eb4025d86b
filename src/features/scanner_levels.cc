// How a window ends. scanner.cc counts what is in it.

#include <algorithm>
#include <bit>
#include <utility>

#include "base/utf8.h"
#include "features/scanner.h"

namespace cled::features {
namespace {

using text::Script;
using enum Level;

template <typename Number>
float real(Number number) {
  return static_cast<float>(number);
}

// Ordered by how well the lexicon knows them.
float group_of(Script script) {
  if (script <= Script::kLatin) return 0;
  if (script <= Script::kCyrillic) return 1;
  return script <= Script::kHangul ? 2 : 3;
}

}  // namespace

void Scanner::write_loop(std::string_view history) {
  const Loop loop = loop_at_end(history, likely_periods_);
  likely_periods_[2] = loop.period;
  std::size_t size = loop.period + loop.matched;
  while (size > 0 && is_continuation(history[history.size() - size])) --size;  // A whole character.
  window_.loop = {offset_ - size, offset_};
  most_loop_copies_ = std::max(most_loop_copies_, loop.copies());
  if (loop.matched >= loop.period) longest_loop_ = std::max(longest_loop_, loop.matched);
  Signals& signals = window_.signals;
  signals[loop_bytes] = real(loop.matched);
  signals[loop_period] = real(loop.period);
  signals[loop_copies] = loop.copies();
  signals[most_loop_copies] = most_loop_copies_;
  signals[longest_loop] = real(longest_loop_);
}

void Scanner::write_prompt_levels() {
  Signals& signals = window_.signals;
  if (!prompt_) {
    std::fill(&signals[prompt_bytes], &signals[bytes_per_token], kAbsent);
    for (std::size_t scale = 0; scale < kScales.size(); ++scale) {
      for (const Rate rate : {Rate::prompt_pairs, Rate::prompt_words, Rate::unprompted_repeats})
        signals[index_of(rate, scale)] = kAbsent;
    }
    return;
  }
  const Prompt& prompt = *prompt_;
  const std::size_t language = tongues_.main_language();
  signals[prompt_bytes] = real(prompt.bytes);
  signals[length_ratio] = real(offset_) / real(prompt.bytes);
  signals[word_ratio] = real(words_) / real(prompt.words + 1);
  signals[prompt_end] = real(prompt.last_piece);
  signals[prompt_covered] = real(prompt_words_) / real(prompt.content_words + 1);
  signals[prompt_script] = real(prompt.tongues.bytes_of(script_)) / real(prompt.bytes);
  signals[prompt_language] = language == 0 ? kAbsent
                                           : real(prompt.tongues.language_words[language]) /
                                                 real(prompt.content_words + 1);
  signals[prompt_repeats] = prompt.repeated_pairs;
  signals[asks_repetition] = real(prompt.asks_repetition);
  signals[copies_to_count] = most_loop_copies_ / real(prompt.count + 1);
  signals[asks_oddity] = real(prompt.asks_oddity);
  signals[asks_language] = real(prompt.asks_language);
  signals[prompt_artifacts] = real(prompt.has_artifacts);
  signals[unprompted_run] = real(unprompted_run_);
  signals[new_names] = real(new_names_);
  signals[new_numbers] = real(new_numbers_);
}

void Scanner::close_window(const char* end) {
  window_.recent = {window_.span.start, offset_};
  window_.span = {window_.span.end, offset_};
  const std::size_t bytes = offset_ - window_.span.start;
  Signals& signals = window_.signals;
  tally_[Rate::in_code] = in_fence_ ? static_cast<std::int32_t>(bytes) : 0;
  if (const std::size_t last = ledger_.rows; last > 0) {
    likely_periods_[0] = ledger_.pair_distance[last];
    likely_periods_[1] = ledger_.phrase_distance[last];
  }
  const Ledger::Worst worst = ledger_.settle(tally_);
  tally_.close(bytes, signals);
  write_loop(reader_.history(end));
  write_prompt_levels();

  worst_so_far_ = {std::max(worst_so_far_.pair, worst.pair),
                   std::max(worst_so_far_.kin, worst.kin)};
  signals[bytes_so_far] = real(offset_);
  signals[words_so_far] = real(words_);
  signals[script_group] = group_of(script_);
  signals[scripts] = real(std::popcount(scripts_));
  signals[bare_foreign] = real(bare_foreign_);
  signals[word_run] = real(previous_.kind == text::PieceKind::kWord ? word_run_ : 0);
  signals[streak] = real(std::exchange(streak_, 0));
  signals[unprompted_streak] = real(unprompted_streak_);
  signals[blob] = real(blob_);
  signals[longest_word] = real(longest_word_);
  signals[space_run] = real(offset_ - visible_end_);
  signals[unpunctuated_run] = real(words_ - words_at_punctuation_);
  signals[line_bytes] = real(offset_ - line_start_);
  signals[worst_pair] = worst.pair;
  signals[worst_pair_so_far] = worst_so_far_.pair;
  signals[worst_kin_so_far] = worst_so_far_.kin;
  signals[worst_kin] = worst.kin;
  signals[worst_spelling] = real(worst_spelling_);
  signals[bracket_depth] = real((std::bit_width(brackets_) + 1) / 2);
  signals[open_quote] = real(in_quotes_);
  signals[json_state] = real(json_.state());
  signals[tool_call] = real(tool_call_);
  signals[first_piece] = real(first_piece_);
  signals[first_pair] = real(first_pair_);
  for (const Level level : {last_piece, last_pair, last_surprise, bytes_per_token, finish_reason})
    signals[level] = kAbsent;
}

}  // namespace cled::features

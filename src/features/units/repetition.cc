#include "features/units/repetition.h"

#include "base/utf8.h"
#include "text/characters.h"

namespace cled::features {
namespace {

// By how much a share in the text exceeds the same in the prompt.
float excess_of(float own, float prompts) { return std::max(0.0F, own - prompts); }

bool has_first_word_of(const Prompt& prompt, std::string_view loop) {
  bool first = true;
  bool found = false;
  // The loop may begin inside a word.
  loop.remove_prefix(std::min(loop.size(), loop.find_first_of(" \n")));
  text::for_each_piece(loop, [&](const text::Piece& piece, std::string_view /*history*/) {
    if (piece.is_wordlike() && std::exchange(first, false))
      found = prompt.has(text::stem_key(piece));
  });
  return found;
}

}  // namespace

// The word that ends `history` also ended `distance` bytes before.
void Repetition::look_for_echo(Scan& scan, std::string_view history, std::size_t distance) {
  if (distance > history.size()) return;
  const std::string_view since = history.substr(history.size() - distance);
  const std::string_view before = history.substr(0, history.size() - distance);
  for (const std::string_view joint : {" and ", " or ", ", ", " und ", " oder ", " et ", " ou ",
                                       " y ", " o ", " e ", " и ", " или "}) {
    if (since.starts_with(joint) && since.size() > joint.size() + 2 &&
        before.ends_with(since.substr(joint.size() + 1))) {  // The first letter may be a capital.
      scan.tally.add("echoed_phrases");
      scan.note(Clue::kEchoedPhrase, std::min(scan.offset, 2 * distance - joint.size()));
      return;
    }
  }
}

void Repetition::write(Scan& scan, std::string_view history) {
  if (const std::size_t last = scan.columns.rows; last > 0) {
    likely_periods_[0] = scan.columns.pair_distance[last];
    likely_periods_[1] = scan.columns.phrase_distance[last];
  }
  const Loop loop = loop_at_end(history, likely_periods_);
  likely_periods_[2] = loop.period;
  std::size_t size = loop.period + loop.matched;
  while (size > 0 && is_continuation(history[history.size() - size])) --size;  // A whole character.
  scan.window.loop = {scan.offset - size, scan.offset};
  most_loop_copies_ = std::max(most_loop_copies_, loop.copies());
  if (loop.matched >= loop.period) longest_loop_ = std::max(longest_loop_, loop.matched);
  longest_repeated_run_ = std::max(longest_repeated_run_, repeated_run_);

  Signals& signals = scan.window.signals;
  signals.set("loop_bytes", loop.matched);
  signals.set("loop_period", loop.period);
  signals.set("loop_copies", loop.copies());
  signals.set("most_loop_copies", most_loop_copies_);
  signals.set("longest_loop", longest_loop_);
  signals.set("streak", std::exchange(streak_, 0));
  signals.set("unprompted_streak", unprompted_streak_);
  signals.set("repeated_run", std::exchange(repeated_run_, 0));
  signals.set("longest_repeated_run", longest_repeated_run_);
  const auto& prompt = scan.prompt;
  signals.set("pair_excess",
              excess_of(signals.far("pair_repeats"), prompt ? prompt->repeated_pairs : 0));
  signals.set("content_excess",
              excess_of(signals.far("content_repeats"), prompt ? prompt->repeated_content : 0));
}

void Repetition::write_last(const Scan& scan, std::string_view history, Signals& signals) {
  const Loop loop = end_loop(history);
  if (loop.period == 0) return;
  const std::size_t size = loop.period + loop.matched;
  const std::string_view looped = history.substr(history.size() - size);
  const auto share_of = [copy = looped.substr(0, loop.period)](auto holds) {
    return static_cast<float>(std::ranges::count_if(copy, holds)) / static_cast<float>(copy.size());
  };
  signals.set("end_loop_bytes", size);
  signals.set("end_loop_copies", loop.copies());
  signals.set("end_loop_period", loop.period);
  signals.set("end_loop_start", scan.offset - size);
  signals.set("end_loop_letters", share_of([](unsigned char c) {
                return c >= 0xC3 ? c != 0xE2 && c != 0xF0 : (text::kAsciiTraits[c] & text::kLetter);
              }));
  signals.set("end_loop_spaces", share_of([](unsigned char c) { return c <= ' '; }));
  signals.set("end_loop_prompted",
              scan.prompt && has_first_word_of(*scan.prompt, looped.substr(0, 3 * loop.period)));
}

}  // namespace cled::features

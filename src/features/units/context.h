#pragma once

#include <algorithm>
#include <cstddef>

#include "cled/ending.h"
#include "features/marks.h"
#include "features/scan.h"
#include "features/units/scripts.h"

namespace cled::features {

// The text beside its prompt, its channel and its ending.
class Context {
 public:
  // Writes what stays the same for the whole text.
  static void write_first(const Scan& scan, Channel channel, Signals& signals);

  // Any piece but a space. Requires a prompt, as do the next two.
  void add(Scan& scan, text::Key key, text::Key pair) {
    scan.columns.pair_prompted[scan.columns.rows] = scan.prompt->has(pair);
    if (key != text::kNewlineKey) last_pair_ = pair;
    if (!opening_.is_whole()) [[unlikely]]
      opening_.add(key);
  }

  void add_word(Scan& scan, const Word& word) {
    const bool repeated = word.sighting.distance != Recency::kNever;
    const bool after_stop =
        is_mark_with(scan.previous.kind, scan.previous.first, kStop) & (scan.previous.size == 1);
    const bool shared = word.content & word.prompted;
    const bool own = word.content & !word.prompted;
    scan.tally.add("prompt_words", shared);
    scan.tally.add("unprompted_repeats", own & repeated);
    shared_words_ += shared & !repeated;
    topic_words_ += word.content & !repeated;
    unprompted_run_ = shared ? 0 : unprompted_run_ + word.content;
    new_names_ += own & !repeated & word.piece.capitalised & !after_stop;
  }

  void add_number(const Scan& scan, const text::Piece& piece) {
    new_numbers_ += !scan.prompt->has(text::stem_key(piece));
  }

  template <typename Rows>
  void count(const Rows& rows) {
    const auto prompted = rows.used & ~rows.unprompted;
    rows.count("prompt_pairs", prompted);
    copied_run_ = std::max(copied_run_, run_.extend(Rows::bits_of(prompted), rows.size));
  }

  void write(const Scan& scan, const Scripts& scripts, float most_loop_copies,
             Signals& signals) const;
  void write_last(const Scan& scan, const Ending& ending, Signals& signals) const;

 private:
  Opening opening_;
  text::Key last_pair_ = 0;
  std::size_t shared_words_ = 0;
  std::size_t topic_words_ = 0;
  std::size_t unprompted_run_ = 0;
  std::size_t new_names_ = 0;
  std::size_t new_numbers_ = 0;
  RowRun run_;
  std::uint32_t copied_run_ = 0;
};

}  // namespace cled::features

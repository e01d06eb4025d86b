#include "judge/hold.h"

#include <algorithm>

namespace cled::judge {
namespace {

// A collapse needs some bytes to show, so a window that passed may hold its start.
constexpr std::size_t kLagBytes = 96;
// Text in doubt that no alarm has followed in so many bytes is only odd.
constexpr std::size_t kDoubtBytes = 1280;
// An upstream that pauses for so long gives no more evidence.
constexpr std::chrono::milliseconds kPause{500};
// These bound a stream that sends no text, or no more after text that is in doubt.
constexpr std::chrono::seconds kHoldWithoutText{15};
constexpr std::size_t kMaxHeldBytes = 1 << 20;

}  // namespace

std::size_t Hold::before_whole_parts(const Reading& reading, Stakes stakes) const {
  const bool holds_calls = limits_.holds_calls && stakes.can_act;
  std::size_t whole_from = reading.answer().call_syntax_from().value_or(std::string::npos);
  if (reading.answer().question().wants_json) whole_from = 0;
  if (!holds_calls) whole_from = std::string::npos;
  const auto waits_for_the_end = [&](const Held& frame) {
    if (frame.kind == Held::Kind::kWords)
      return frame.text->place.part == Part::kContent && frame.text_bytes > whole_from;
    return frame.kind == Held::Kind::kEnding || (frame.kind == Held::Kind::kCall && holds_calls);
  };
  return std::ranges::find_if(reading.held(), waits_for_the_end) - reading.held().begin();
}

bool Hold::is_healthy(const Held& frame, const Answer& answer, bool is_first) const {
  const Text& text = *frame.text;
  if (!text.watched()) return opened_;
  if (answer.bytes() - frame.answer_bytes >= kDoubtBytes) return true;
  // The lag builds up over the first words, so that the very first need not wait for it.
  const std::size_t lag =
      text.left || paused_ ? 0 : std::min({kLagBytes, limits_.bytes, text.bytes * 3 / 4});
  return frame.text_bytes <= text.vouched() && (is_first || frame.text_bytes + lag <= text.bytes);
}

// Ends before a space and within a sentence where it can. A model continues best from there, and a
// server that begins a new turn instead shows at once.
std::size_t Hold::healthy_among(const Reading& reading, std::size_t frames) const {
  constexpr std::size_t kMostInAWord = 6;
  const std::deque<Held>& held = reading.held();
  std::size_t healthy = 0;
  std::size_t at_a_word_end = 0;
  std::size_t in_word = 0;
  for (std::size_t index = 0; index < frames; ++index) {
    const Held& frame = held[index];
    if (frame.kind != Held::Kind::kWords) continue;
    if (healthy > 0 && frame.starts_with_space && held[healthy - 1].ends_in_a_word) {
      at_a_word_end = healthy;
      in_word = 0;
    }
    if (!is_healthy(frame, reading.answer(), !opened_ && healthy == 0)) break;
    healthy = index + 1;
    if (++in_word > kMostInAWord || frame.text->left || paused_ || (!opened_ && at_a_word_end == 0))
      at_a_word_end = healthy;
  }
  return at_a_word_end;
}

std::size_t Hold::releasable(Reading& reading, Stakes stakes, Time now) {
  const Answer& answer = reading.answer();
  const std::deque<Held>& held = reading.held();
  if (answer.bytes() != std::exchange(bytes_seen_, answer.bytes())) {
    last_text_ = now;
    paused_ = false;
    if (!first_text_) first_text_ = now;
  }
  deadline_ = Time::max();
  const bool streams_a_call = answer.has_calls() && !limits_.holds_calls;
  if (reading.held_bytes() > kMaxReplyBytes || streams_a_call || (opened_ && !stakes.can_act)) {
    opened_ = true;
    return reading.frames_before_ending();
  }

  const std::size_t most = before_whole_parts(reading, stakes);
  Time due = begun_ + kHoldWithoutText;
  if (first_text_) due = opened_ ? last_text_ + kHoldWithoutText : *first_text_ + limits_.time;
  const Time pause =
      opened_ && !paused_ ? last_text_ + std::min(limits_.time, kPause) : Time::max();
  if (now >= pause) reading.answer().look_at_tails();
  paused_ |= now >= pause;
  const bool is_full = reading.held_bytes() > kMaxHeldBytes ||
                       (!opened_ && answer.bytes() >= limits_.bytes * answer.question().choices());
  std::size_t count = most;
  if (now < due && !is_full) {
    const bool waits = !opened_ && (stakes.suspects_opening || (answer.question().choices() > 1 &&
                                                                !answer.all_choices_vouched()));
    count = waits ? 0 : healthy_among(reading, most);
    if (count < most) deadline_ = paused_ ? due : std::min(due, pause);
  }
  opened_ |= std::any_of(held.begin(), held.begin() + static_cast<std::ptrdiff_t>(count),
                         [](const Held& frame) { return frame.kind != Held::Kind::kPlain; });
  return count;
}

}  // namespace cled::judge

#include "judge/seam.h"

#include <algorithm>
#include <utility>

#include "base/blanks.h"
#include "base/utf8.h"

namespace cled::judge {
namespace {

bool is_capital(char byte) { return byte >= 'A' && byte <= 'Z'; }

}  // namespace

std::string_view Shown::prefix() const {
  return std::string_view(content).substr(0, content.find_last_not_of(" \t\r\n") + 1);
}

std::string Shown::after_prefix() const { return content.substr(prefix().size()) + next; }

std::string Seam::Overlap::pass(std::string_view piece) {
  if (differs_) return std::string(piece);
  const std::string_view due = known_.substr(matched_, piece.size());
  if (!piece.starts_with(due)) return flush().append(piece);
  matched_ += due.size();
  return std::string(piece.substr(due.size()));
}

std::string Seam::Overlap::flush() {
  if (differs_ || matched_ == known_.size()) return {};
  differs_ = true;
  return std::string(known_.substr(0, matched_));
}

Seam::Seam(Shown shown, Join join)
    : shown_(std::move(shown)),
      join_(join),
      content_(shown_.prefix()),
      spaces_(std::string_view(shown_.content).substr(shown_.prefix().size())),
      reasoning_(shown_.reasoning) {}

bool Seam::retraces_first_run() const {
  return opening_.size() >= kOpeningBytes &&
         shown_.after_prefix().starts_with(opening_.substr(0, kOpeningBytes));
}

// A continuation goes on as a sentence does, or as the first run did. A new turn begins with a
// capital, and often as the answer began.
bool Seam::opens_falsely() const {
  const std::string_view opening = from_first_word(opening_);
  const std::string_view prefix = shown_.prefix();
  if (opening.empty()) return true;
  if (!content_.differs()) return false;  // It has repeated all of the prefix.
  if (opening.size() >= kOpeningBytes &&
      from_first_word(prefix).starts_with(opening.substr(0, kOpeningBytes)))
    return true;
  if (join_ == Join::kContinues) return false;

  const std::string next = shown_.after_prefix();
  const std::size_t first_word = opening_.size() - opening.size() +
                                 (is_capital(opening.front()) ? 2 : decode_utf8(opening, 0).size);
  if (next.starts_with(opening_.substr(0, first_word))) return false;
  if (join_ == Join::kHasContinued && (!is_capital(opening.front()) || opening_.front() == ' '))
    return false;
  if (std::string_view(",.;:").find(opening_.front()) != std::string_view::npos) return false;
  if (opening.size() == opening_.size()) return true;
  const bool ends_a_sentence =
      std::string_view(".!?:").find(prefix.back()) != std::string_view::npos;
  return !ends_a_sentence &&
         (is_capital(opening.front()) || (opening_.front() != ' ' && opening_.front() != next[0]));
}

// A server that was asked to continue may still repeat the prefix first.
void Seam::take_content(std::string_view piece, bool ends, Event& event) {
  std::string fresh = content_.pass(piece);
  if (ends) fresh += content_.flush();
  if (content_.differs() && !continues(join_)) {
    // Other words before the calls are dropped.
    torn_ |= join_ != Join::kCalls || (ended_ && !called_);
    return;
  }
  if (continues(join_) && from_first_word(opening_).size() < kOpeningBytes) {
    opening_ += fresh;
    // Calls may follow a whole sentence at once.
    const bool only_calls = called_ && join_ == Join::kContinues;
    if (!only_calls && (ends || from_first_word(opening_).size() >= kOpeningBytes))
      torn_ |= opens_falsely();
  }
  event.add(Part::kContent, spaces_.pass(fresh));
}

void Seam::take_reasoning(std::string_view piece, bool ends, Event& event) {
  // A model that reasons has been given a new turn.
  torn_ |= continues(join_) && !answered_ && !from_first_word(piece).empty();
  if (join_ != Join::kFollows) return;
  std::string fresh = reasoning_.pass(piece);
  if (ends) fresh += reasoning_.flush();
  if (reasoning_.differs() && !fresh.empty() && !std::exchange(parted_, true))
    fresh.insert(0, "\n\n");
  event.add(Part::kReasoning, fresh);
}

void Seam::add_up(Usage& usage) const {
  const bool goes_on = continues(join_);
  if (usage.prompt && shown_.prompt_tokens) {
    usage.prompt = shown_.prompt_tokens;
  } else if (usage.prompt && goes_on) {
    // A template may leave the reasoning out.
    for (const std::size_t tokens : {shown_.content_tokens, shown_.reasoning_tokens})
      if (*usage.prompt > tokens) *usage.prompt -= tokens;
  }
  // A reply that began as the first did has counted those tokens itself.
  if (!goes_on && (join_ != Join::kFollows || !reasoning_.differs())) return;
  if (usage.answer) *usage.answer += shown_.tokens();
  if (usage.reasoning) *usage.reasoning += shown_.reasoning_tokens;
}

void Seam::apply(Event& event) {
  const std::string content = event.text_of(Part::kContent);
  const std::string reasoning = event.text_of(Part::kReasoning);
  const bool ends = (event.last || !event.finish_reason().empty()) && !std::exchange(ended_, true);
  const bool calls = !event.calls.empty() && !std::exchange(called_, true);
  const bool answers = (calls || !content.empty()) && !answered_;
  event.words.clear();
  take_reasoning(reasoning, ends || answers, event);
  answered_ |= answers;
  take_content(content, ends || calls, event);
  add_up(event.usage);
  for (Event::Choice& choice : event.choices) {
    torn_ |= choice.index != 0 || choice.has_other;
    choice.reasons |= !shown_.reasoning.empty();
  }
}

}  // namespace cled::judge

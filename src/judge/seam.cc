#include "judge/seam.h"

#include <algorithm>
#include <utility>

#include "wire/writer.h"

namespace cled::judge {

std::string_view Shown::prefix() const {
  return std::string_view(content).substr(0, content.find_last_not_of(" \t\r\n") + 1);
}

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

// A server that was asked to continue may still repeat the prefix first.
void Seam::take_content(std::string_view piece, bool ends, Event& event) {
  constexpr std::size_t kPreambleBytes = 256;
  std::string fresh = content_.pass(piece);
  if (ends) fresh += content_.flush();
  if (content_.differs() && join_ == Join::kRepeats) torn_ = true;
  if (!content_.differs() || join_ != Join::kCalls)
    return event.add(Part::kContent, spaces_.pass(fresh));
  // Other words for the same call are dropped. With no call, they are the answer.
  if (called_) return;
  withheld_ += fresh;
  if (!ends) return;
  torn_ |= withheld_.empty() || shown_.content.size() > kPreambleBytes;
  event.add(Part::kContent, "\n\n" + std::exchange(withheld_, {}));
}

void Seam::take_reasoning(std::string_view piece, bool ends, Event& event) {
  if (join_ == Join::kFollows) {
    std::string fresh = reasoning_.pass(piece);
    if (ends) fresh += reasoning_.flush();
    if (reasoning_.differs() && !fresh.empty() && !std::exchange(parted_, true))
      fresh.insert(0, "\n\n");
    return event.add(Part::kReasoning, fresh);
  }
  // Some parsers miss that the prefix closed the reasoning, and take all the rest for more of it.
  if (join_ == Join::kContinues && !answered_) withheld_ += piece;
}

void Seam::add_up(Usage& usage) const {
  const bool continues = join_ == Join::kContinues;
  if (usage.prompt && shown_.prompt_tokens) {
    usage.prompt = shown_.prompt_tokens;
  } else if (usage.prompt && continues) {
    // A template may leave the reasoning out.
    for (const std::size_t tokens : {shown_.content_tokens, shown_.reasoning_tokens})
      if (*usage.prompt > tokens) *usage.prompt -= tokens;
  }
  // A reply that began as the first did has counted those tokens itself.
  if (!continues && (join_ != Join::kFollows || !reasoning_.differs())) return;
  if (usage.answer) *usage.answer += shown_.tokens();
  if (usage.reasoning) *usage.reasoning += shown_.reasoning_tokens;
}

void Seam::apply(Event& event) {
  std::string content = event.text_of(Part::kContent);
  const std::string reasoning = event.text_of(Part::kReasoning);
  const bool ends = (event.last || !event.finish_reason().empty()) && !std::exchange(ended_, true);
  const bool calls = !event.calls.empty() && !std::exchange(called_, true);
  const bool answers = (calls || !content.empty()) && !std::exchange(answered_, true);
  event.words.clear();
  take_reasoning(reasoning, ends || answers, event);
  if (join_ == Join::kContinues && ends && !answered_) content = std::exchange(withheld_, {});
  take_content(content, ends || calls, event);
  add_up(event.usage);
  torn_ |= withheld_.size() > kMaxKeptBytes;
  for (Event::Choice& choice : event.choices) {
    torn_ |= choice.index != 0 || choice.has_other;
    choice.reasons |= !shown_.reasoning.empty();
  }
}

}  // namespace cled::judge

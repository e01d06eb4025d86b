#include "proxy/wire/answer.h"

#include <algorithm>
#include <utility>

#include "records/record.h"

namespace cled::proxy {

Channel Answer::Place::channel() const {
  if (part == Part::kReasoning) return Channel::kReasoning;
  return part == Part::kToolCall && !freeform ? Channel::kArguments : Channel::kContent;
}

Answer::Choice* Answer::choice_at(std::size_t choice) {
  return choices_.size() < kMaxTexts || choices_.contains(choice) ? &choices_[choice] : nullptr;
}

Answer::Text* Answer::text_at(const Place& place) {
  if (const auto found = texts_.find(place); found != texts_.end()) return &found->second;
  if (texts_.size() == kMaxTexts || choice_at(place.choice) == nullptr) return nullptr;
  const std::string_view prompt = question_.prompt_of(place.choice);
  Text text{Stream(checking_.detector, {checking_.sensitivity, prompt, place.channel()}),
            question_.echoes ? prompt.size() : 0};
  return &texts_.emplace(place, std::move(text)).first->second;
}

void Answer::note(Text& text, const Report& report) {
  text.report = &report;
  flagged_ |= report.corrupted();
  strict_ |= report.strict;
}

void Answer::feed(Text& text, std::string_view piece) {
  text.kept += piece.substr(0, checking_.kept_bytes - text.kept.size());
  text.blank = text.blank && piece.find_first_not_of(" \t\r\n") == std::string_view::npos;
  text.bytes += piece.size();
  bytes_ += piece.size();
  note(text, text.stream.feed(piece));
}

void Answer::add(const Place& place, std::string_view piece) {
  Text* text = piece.empty() ? nullptr : text_at(place);
  if (text == nullptr) return;
  if (place.part != Part::kContent) add_other(place.choice);
  const std::size_t echoed = std::min(text->echoed_bytes, piece.size());
  text->echoed_bytes -= echoed;
  if (std::exchange(text->starts_paragraph, false)) feed(*text, "\n\n");
  feed(*text, piece.substr(echoed));
}

void Answer::end_paragraph(Part part) {
  if (const auto found = texts_.find({0, part}); found != texts_.end())
    found->second.starts_paragraph = true;
}

void Answer::open_choice(std::size_t choice) { choice_at(choice); }

void Answer::add_other(std::size_t choice) {
  if (Choice* found = choice_at(choice)) found->has_other = true;
}

void Answer::finish_choice(std::size_t choice, std::string_view reason) {
  Choice* found = choice_at(choice);
  if (found == nullptr || reason.empty()) return;
  found->finished = true;
  found->finish_reason = records::finish_reason_named(reason);
  found->has_other |= reason == "content_filter" || reason == "refusal";
}

bool Answer::all_choices_finished() const {
  return recognised() &&
         std::ranges::all_of(choices_, [](const auto& entry) { return entry.second.finished; });
}

void Answer::conclude() {
  constexpr std::size_t kTokensOfAStop = 16;
  if (std::exchange(concluded_, true)) return;
  const bool blank_is_fine =
      lost_events ||
      (question_.may_be_blank && tokens.value_or(0) <= kTokensOfAStop * question_.choices());
  for (const auto& [index, choice] : choices_)
    if (!choice.has_other && !blank_is_fine) text_at({index});

  for (auto& [place, text] : texts_) {
    const Choice& choice = choices_.at(place.choice);
    if (text.blank && (choice.has_other || blank_is_fine)) continue;
    // Reasoning and drafts before a tool call end where something else begins.
    const bool alone = choices_.size() == 1 && !choice.has_other && !lost_events;
    if (alone) text.ending.tokens = tokens;
    if (!choice.has_other || choice.finish_reason == FinishReason::kLength)
      text.ending.finish_reason = choice.finish_reason;
    note(text, text.stream.finish(text.ending));
  }
}

const Answer::Text* Answer::plain_content() const {
  const auto found = texts_.find({});
  const bool calls_tool = !texts_.empty() && texts_.rbegin()->first.part == Part::kToolCall;
  return found == texts_.end() || choices_.size() > 1 || calls_tool ? nullptr : &found->second;
}

}  // namespace cled::proxy

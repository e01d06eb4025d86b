#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "judge/text.h"
#include "wire/question.h"

namespace cled::judge {

// Of one reply; further ones pass unchecked.
inline constexpr std::size_t kMaxTexts = 256;

// The kind of flag for tokens that the server counts, and that have no text.
inline constexpr std::string_view kEmptyTokens = "empty_tokens";

// Judges one reply from its events: each text by the detector, and the whole by its form.
class Answer {
 public:
  // The references must outlive it.
  Answer(const Question& question, const Checking& checking, bool streamed)
      : question_(question), checking_(&checking), streamed_(streamed) {}
  // Of a whole reply in a log. Its texts are left for report_on(), and none is too many.
  explicit Answer(const Question& question) : question_(question), most_texts_(SIZE_MAX) {}

  // Makes it the rest of an answer whose content began so.
  void begin_with(std::string_view content);
  void take(const Event& event);
  // Judges what only the end can show.
  void conclude();
  // Of the choices that have not finished.
  void complain(Complaint complaint);
  // Flags a text for what is known from elsewhere.
  void object(const Place& place, std::string_view kind, std::size_t from);
  // The upstream has paused.
  void look_at_tails();

  Usage usage;
  std::string id;
  std::string model;                 // As the server calls it.
  Failure failure = Failure::kNone;  // The upstream sent an error of its own.
  bool lost_events = false;

  [[nodiscard]] const Question& question() const { return question_; }
  [[nodiscard]] bool recognised() const { return !choices_.empty(); }
  [[nodiscard]] bool all_choices_finished() const;
  // Whether each choice has finished, or has text that is plainly healthy.
  [[nodiscard]] bool all_choices_vouched() const;
  [[nodiscard]] bool concluded() const { return concluded_; }
  [[nodiscard]] float highest_score() const;
  // Of the first choice.
  [[nodiscard]] bool cut_short() const {
    return recognised() && choices_.begin()->second.cut_short;
  }
  [[nodiscard]] bool reasons() const { return recognised() && choices_.begin()->second.reasons; }
  [[nodiscard]] std::string_view finish_reason() const {
    return recognised() ? choices_.begin()->second.finish_reason : std::string_view();
  }
  // Where its content turned into call syntax, if it did.
  [[nodiscard]] std::optional<std::size_t> call_syntax_from() const {
    const Text* content = text(Part::kContent);
    return content != nullptr ? content->call_syntax_from : std::nullopt;
  }
  // How many choices have content or a call.
  [[nodiscard]] std::size_t choices_answered() const;
  [[nodiscard]] bool has_calls() const { return !calls_.empty(); }
  // The text with the gravest flag, or null.
  [[nodiscard]] const Text* flagged_text() const { return flagged_text_; }
  [[nodiscard]] bool runaway() const { return runaway_; }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  [[nodiscard]] const std::map<Place, Text>& texts() const { return texts_; }
  [[nodiscard]] std::map<Place, Text> take_texts() { return std::move(texts_); }
  // Whether the choice has reasoning, a call or anything else beside its content.
  [[nodiscard]] bool has_more(std::size_t choice) const {
    return choices_.at(choice).reasons || choices_.at(choice).has_other;
  }
  // The text that grew last, or null.
  [[nodiscard]] const Text* latest() const { return latest_; }
  // Of the first choice, or null.
  [[nodiscard]] const Text* text(Part part) const;
  // Null unless the reply is one choice's content and no more than its reasoning.
  [[nodiscard]] const Text* plain_content() const;

 private:
  struct Choice {
    std::string finish_reason;
    bool reasons = false;
    bool has_other = false;  // Also a call.
    bool cut_short = false;  // By a limit on tokens. Known at the end.
    // How much of the prompt the content has repeated, while it may be an echo.
    std::optional<std::size_t> echoed;
    std::array<bool, 2> starts_paragraph{};  // Content, and reasoning.
    Text* latest = nullptr;
    bool matched_no_stop = false;
    std::size_t empty_tokens = 0;  // Since its last text.
  };

  struct Call {
    Place place;
    std::string id;
    std::string name{};
    std::string stated{};  // Its arguments, if they come in no other way.
    bool by_server = false;
  };

  Choice* choice_at(std::size_t choice);
  Text* text_at(const Place& place);
  Call* call_of(const Event::Call& piece);
  void take(const Event::Choice& given);
  void take(const Event::Words& words);
  void take(const Event::Call& piece);
  void feed(const Place& place, std::string_view piece);
  void note(const Text& text);
  void feed_beside_tools(Text& text, std::string_view piece);
  void count_empty_token(std::size_t index, Choice& choice);
  [[nodiscard]] bool excuses_a_blank(const Choice& choice, const Text* content) const;
  void conclude_choice(std::size_t index, Choice& choice);
  void check_form();

  const Question& question_;
  const Checking* checking_ = nullptr;
  bool streamed_ = false;
  std::size_t most_texts_ = kMaxTexts;
  std::map<std::size_t, Choice> choices_;
  std::map<Place, Text> texts_;
  std::vector<Call> calls_;
  std::map<std::pair<std::size_t, std::size_t>, std::size_t> call_at_;  // By choice and index.
  const Text* flagged_text_ = nullptr;
  const Text* latest_ = nullptr;
  std::size_t bytes_ = 0;
  std::size_t pieces_ = 0;
  bool continues_ = false;
  bool concluded_ = false;
  bool runaway_ = false;
};

}  // namespace cled::judge

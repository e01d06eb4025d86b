#include "logs/answers.h"

#include <map>
#include <utility>

namespace cled::logs {
namespace {

bool is_blank(std::string_view text) {
  return text.find_first_not_of(" \t\r\n") == std::string_view::npos;
}

class Paragraphs {
 public:
  void add(wire::Event::Words& words) {
    ended_ |= words.ends_paragraph && !text.empty();
    if (words.text.empty()) return;
    if (std::exchange(ended_, false)) text += "\n\n";
    text = text.empty() ? std::move(words.text) : std::move(text) + words.text;
  }

  std::string text;

 private:
  bool ended_ = false;
};

}  // namespace

struct Answers::Choice {
  wire::Event::Choice stated;
  Paragraphs content;
  Paragraphs reasoning;
  std::vector<wire::Event::Call> calls;
};

Json Answers::parsed_view(std::string_view json) try {
  return documents_.emplace_front(json).root();
} catch (const Error&) {
  return {};
}

Json Answers::opened(Json value) {
  const std::string_view text = value.text();
  if (!text.starts_with('{') && !text.starts_with('[')) return value;
  const Json within = parsed_view(text);
  return within.present() ? within : value;
}

Json Answers::parsed(std::string json) { return parsed_view(keep(std::move(json))); }

std::string_view Answers::keep(std::string text) {
  return text.empty() ? std::string_view() : strings_.emplace_front(std::move(text));
}

wire::Question& Answers::keep(wire::Question question) {
  return questions_.emplace_front(std::move(question));
}

void Answers::add(const wire::Question& question, wire::Event reply, Origin& origin) {
  std::map<std::size_t, Choice> choices;
  for (wire::Event::Choice& choice : reply.choices)
    choices[choice.index].stated = std::move(choice);
  for (wire::Event::Words& words : reply.words) {
    Choice& choice = choices[words.choice];
    (words.part == wire::Part::kReasoning ? choice.reasoning : choice.content).add(words);
  }
  for (wire::Event::Call& call : reply.calls) choices[call.choice].calls.push_back(std::move(call));
  for (auto& [index, choice] : choices) {
    choice.stated.index = index;
    add_choice(question, reply, choices.size() == 1, std::move(choice), origin);
  }
}

void Answers::add_choice(const wire::Question& question, const wire::Event& reply, bool is_alone,
                         Choice choice, Origin& origin) {
  constexpr std::size_t kTokensOfAStop = 16;
  const std::string_view finish = choice.stated.finish_reason;
  const std::optional<std::size_t> tokens = is_alone ? reply.usage.answer : std::nullopt;
  std::string& content = choice.content.text;
  ++origin.turn;
  if (choice.stated.complaint == wire::Complaint::kAbort) {
    ++failed;
    return;
  }
  if (content == "redacted-by-litellm" || question.wants_no_answer) return;
  if (const std::string_view echo = question.whole_prompt_of(choice.stated.index);
      question.echoes && content.starts_with(echo)) {
    content.erase(0, echo.size());
  }

  const bool cut_short = wire::names_a_limit(finish) ||
                         (tokens && question.max_tokens && *tokens >= *question.max_tokens);
  const bool reasons = choice.stated.reasons || !choice.reasoning.text.empty() ||
                       (is_alone && reply.usage.reasoning > 0U);
  const bool has_other = choice.stated.has_other || !choice.calls.empty() ||
                         finish == "content_filter" || finish == "refusal";
  const FinishReason reason = records::finish_reason_named(finish);
  // The tokens and the reason are those of the whole answer, so they fit only a text that is all
  // of it.
  Ending ending = reasons || has_other ? Ending() : Ending{tokens, reason};
  if (cut_short) ending.finish_reason = FinishReason::kLength;

  records::Record record{.place = {},
                         .prompt = question.prompt_of(choice.stated.index),
                         .ending = ending,
                         .id = origin.id,
                         .turn = origin.turn,
                         .answer_tokens = tokens,
                         .model = origin.model,
                         .replica = origin.replica,
                         .time = origin.time,
                         .provenance = asked};
  record.provenance.has_more = reasons || has_other;
  record.provenance.choice = origin.reply["choices"].item(choice.stated.index);
  const auto add_text = [&](Channel channel, std::string& text) {
    record.channel = channel;
    record.text = keep(std::move(text));
    records.push_back(record);
    record.begins_answer = false;
  };
  const bool nothing_to_say =
      (question.may_be_blank || question.longest_stop > 0 || question.max_tokens.value_or(5) <= 4 ||
       question.ends_in_a_draft || question.answers_a_tool) &&
      reply.usage.answer.value_or(0) <= kTokensOfAStop * question.choices();
  const bool needs_content =
      !has_other && (reasons ? !cut_short && reason == FinishReason::kStop : !nothing_to_say);
  if (!is_blank(choice.reasoning.text)) add_text(Channel::kReasoning, choice.reasoning.text);
  if (!is_blank(content) || needs_content) add_text(Channel::kContent, content);
  for (wire::Event::Call& call : choice.calls) {
    if (!is_blank(call.arguments))
      add_text(call.freeform ? Channel::kContent : Channel::kArguments, call.arguments);
  }
}

}  // namespace cled::logs

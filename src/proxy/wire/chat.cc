// OpenAI's chat completions and completions.
#include <fmt/core.h>

#include "proxy/wire/format.h"

namespace cled::proxy {
namespace {

Question read_chat_request(Json request) {
  Question question(request);
  question.add_messages(request["messages"]);
  question.limit_answer(request["stop"], request["max_tokens"]);
  question.limit_answer({}, request["max_completion_tokens"]);
  for (const Json tool : request["tools"].items()) {
    const std::string_view type = tool["type"].text();
    question.has_effects |= !type.empty() && type != "function" && type != "custom";
  }
  return question;
}

Question read_completion_request(Json request) {
  Question question(request);
  const Json prompt = request["prompt"];
  const std::vector<Json> listed = prompt.items();
  question.add_turn("user", prompt.is_string() ? prompt : Json());
  question.prompt_is_partial = !prompt.is_string() && (listed.empty() || !listed[0].is_string());
  if (!listed.empty() && !listed[0].count()) {
    question.prompts.clear();
    for (const Json item : listed) question.prompts.emplace_back(item.text());
  }
  question.echoes = request["echo"].is(true);
  // Where an echo of token ids ends cannot be told.
  question.wants_no_answer = question.echoes && question.prompt_is_partial;
  // A text may be complete as it stands.
  question.may_be_blank = request["suffix"].present() || question.echoes;
  question.limit_answer(request["stop"], request["max_tokens"]);
  return question;
}

void read_chat_message(Json message, std::size_t choice, Answer& answer) {
  const std::string_view reasoning = message["reasoning_content"].text();
  answer.add({choice, Part::kReasoning},
             reasoning.empty() ? message["reasoning"].text() : reasoning);
  answer.add({choice}, message["content"].text());
  for (const Json part : message["content"].items()) {
    answer.add({choice}, part["text"].text());
    if (!part["text"].is_string()) answer.add_other(choice);
  }
  answer.add({choice, Part::kToolCall}, message["function_call"]["arguments"].text());
  std::size_t position = 0;
  for (const Json call : message["tool_calls"].items()) {
    const Answer::Place place{choice, Part::kToolCall, call["index"].count().value_or(position++)};
    const Json arguments = call["function"]["arguments"];
    answer.add(place, arguments.is_object() ? arguments.as_json() : arguments.text());
    answer.add({choice, place.part, place.call, true}, call["custom"]["input"].text());
  }
  if (!message["tool_calls"].items().empty() || message["function_call"].present() ||
      !message["refusal"].text().empty() || message["audio"].present() ||
      !message["images"].items().empty()) {
    answer.add_other(choice);
  }
}

// Chunks and whole replies differ only in the name of the message.
void read_choices(Json body, Answer& answer) {
  std::size_t position = 0;
  for (const Json choice : body["choices"].items()) {
    const std::size_t index = choice["index"].count().value_or(position++);
    answer.open_choice(index);
    answer.add({index}, choice["text"].text());
    read_chat_message(choice["delta"].present() ? choice["delta"] : choice["message"], index,
                      answer);
    answer.finish_choice(index, choice["finish_reason"].text());
  }
  const Json usage = body["usage"];
  if (const auto tokens = usage["completion_tokens"].count()) answer.tokens = tokens;
  if (usage["completion_tokens_details"]["reasoning_tokens"].count() > 0U) answer.add_other(0);
}

std::string chat_error_event(const Problem& problem, std::size_t /*events*/) {
  return fmt::format("data: {}\n\n", openai_error_body(problem));
}

}  // namespace

const Format kChat = {"/chat/completions", Framing::kEvents,  read_chat_request, read_choices,
                      read_choices,        openai_error_body, chat_error_event};
const Format kCompletions = {"/completions",  Framing::kEvents, read_completion_request,
                             read_choices,    read_choices,     openai_error_body,
                             chat_error_event};

}  // namespace cled::proxy

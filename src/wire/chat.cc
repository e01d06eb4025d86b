// Reads OpenAI's chat completions and completions.
#include <algorithm>

#include "wire/format.h"

namespace cled::wire {
namespace {

Question read_chat_request(Json request) {
  Question question(request, request);
  question.add_messages(request["messages"]);
  // A stored completion is listed, so a discarded one would be found.
  question.has_effects = request["store"].is(true) || request["web_search_options"].present();
  for (const Json tool : request["tools"].items()) {
    const std::string_view type = tool["type"].text();
    question.has_effects |= !type.empty() && type != "function" && type != "custom";
    question.add_tool(tool[type.empty() ? "function" : type]["name"],
                      tool["function"]["parameters"]);
  }
  for (const Json function : request["functions"].items())
    question.add_tool(function["name"], function["parameters"]);
  return question;
}

// vLLM's: "messages" is a list of conversations.
Question read_batch_request(Json request) {
  Question question(request, request);
  question.prompts.clear();
  for (const Json messages : request["messages"].items()) {
    Question one({}, {});
    one.add_messages(messages);
    question.prompts.push_back(std::move(one.prompts.front()));
    question.prompt_is_partial |= one.prompt_is_partial;
    question.may_be_blank |= one.ends_in_a_draft || one.answers_a_tool;
  }
  if (question.prompts.empty()) question.prompts.emplace_back();
  question.wants_no_answer |= request["echo"].is(true);
  return question;
}

Question read_completion_request(Json request) {
  Question question(request, request);
  question.set_prompts(request["prompt"]);
  question.has_effects = request["store"].is(true);
  question.echoes = request["echo"].is(true);
  // Where an echo of token ids ends cannot be told.
  question.wants_no_answer |= question.echoes && question.prompt_is_partial;
  // A text may be complete as it stands.
  question.may_be_blank |= request["suffix"].present() || question.echoes;
  return question;
}

void read_chat_call(Json call, Json function, Event::Call read, Event& event) {
  const Json arguments = function["arguments"];
  read.id = call["id"].text();
  read.freeform = call["custom"].present();
  read.name = (read.freeform ? call["custom"] : function)["name"].text();
  read.arguments = arguments.is_object() ? arguments.as_json() : std::string(arguments.text());
  read.arguments += call["custom"]["input"].text();
  event.calls.push_back(std::move(read));
}

void read_chat_message(Json message, bool whole, Event::Choice& choice, Event& event) {
  const std::string_view reasoning = message["reasoning_content"].text();
  event.add(Part::kReasoning, reasoning.empty() ? message["reasoning"].text() : reasoning,
            choice.index);
  event.add(Part::kContent, message["content"].text(), choice.index);
  for (const Json part : message["content"].items()) {
    event.add(Part::kContent, part["text"].text(), choice.index);
    choice.has_other |= !part["text"].is_string();
  }
  if (message["function_call"].is_object())
    read_chat_call({}, message["function_call"], {.choice = choice.index}, event);
  std::size_t position = 0;
  for (const Json call : message["tool_calls"].items()) {
    const std::size_t index = call["index"].count().value_or(position++);
    read_chat_call(call, call["function"], {.choice = choice.index, .index = index, .whole = whole},
                   event);
  }
  choice.has_other |= !message["refusal"].text().empty() || message["audio"].present() ||
                      !message["images"].items().empty();
}

// JSON has no NaN, so servers write null. So they do for the first token of an echo.
bool has_nan(Json logprobs) {
  const auto is_null = [](Json value) { return value.exists() && !value.present(); };
  const std::vector<Json> plain = logprobs["token_logprobs"].items();
  return (!plain.empty() && is_null(plain.back())) ||
         std::ranges::any_of(logprobs["content"].items(),
                             [&](Json token) { return is_null(token["logprob"]); });
}

// Chunks and whole replies differ only in the name of the message.
void read_choices(Json body, Event& event) {
  std::size_t position = 0;
  for (const Json given : body["choices"].items()) {
    Event::Choice& choice = event.choice(given["index"].count().value_or(position++));
    choice.finish_reason = given["finish_reason"].text();
    choice.complaint = complaint_in(given);
    event.add(Part::kContent, given["text"].text(), choice.index);
    const bool whole = !given["delta"].present();
    read_chat_message(given[whole ? "message" : "delta"], whole, choice, event);
    // In vLLM's and SGLang's words.
    for (const Json stop : {given["stop_reason"], given["matched_stop"]})
      if (stop.exists()) choice.stop_sequence = stop.text();
    const Json text = whole ? given["text"] : given["delta"]["content"];
    const bool names_a_token =
        given["token_ids"].item(0).present() || given["logprobs"]["content"].item(0).present();
    choice.is_empty_token = text.is_string() ? text.text().empty() && given["delta"].size() <= 1
                                             : names_a_token && given["delta"].is_object() &&
                                                   given["delta"].size() == 0;
  }
  event.model = body["model"].text();
  const Json usage = body["usage"];
  event.usage = {usage["prompt_tokens"].count(), usage["completion_tokens"].count(),
                 usage["completion_tokens_details"]["reasoning_tokens"].count()};
}

void read_whole_choices(Json body, Event& event) {
  read_choices(body, event);
  // Other servers may just leave the reason out.
  if (body["system_fingerprint"].text() == "fp_ollama" && event.finish_reason().empty() &&
      !body["_debug_info"].present()) {
    event.choice().complaint = Complaint::kUnfinished;
  }
}

}  // namespace

Complaint complaint_in(Json choice) {
  const std::string_view reason = choice["finish_reason"].text();
  if (choice["matched_stop"].text() == "NaN happened" || has_nan(choice["logprobs"]))
    return Complaint::kNan;
  if (reason == "abort" || reason == "error") return Complaint::kAbort;
  return reason == "repetition" ? Complaint::kRepetition : Complaint::kNone;
}

const Format kChat = {"/chat/completions", Framing::kEvents,  read_chat_request, read_whole_choices,
                      read_choices,        openai_error_body, chat_writer};
const Format kChatBatch = {"/chat/completions/batch",
                           Framing::kEvents,
                           read_batch_request,
                           read_whole_choices,
                           read_choices,
                           openai_error_body,
                           chat_writer};
const Format kCompletions = {"/completions",     Framing::kEvents, read_completion_request,
                             read_whole_choices, read_choices,     openai_error_body,
                             completions_writer};

}  // namespace cled::wire

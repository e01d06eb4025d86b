// OpenAI's Responses API.
#include <fmt/core.h>

#include <algorithm>

#include "proxy/wire/format.h"
#include "records/json_fields.h"

namespace cled::proxy {
namespace {

constexpr std::array<std::string_view, 7> kToolsOfTheClient = {
    "function",    "custom",   "namespace",           "local_shell",
    "apply_patch", "computer", "computer_use_preview"};

Question read_responses_request(Json request) {
  Question question(request);
  question.add_turn("system", request["instructions"]);
  if (request["input"].is_string()) question.add_turn("user", request["input"]);
  for (const Json item : request["input"].items()) {
    if (item["role"].present()) question.add_turn(item["role"].text(), item["content"]);
    if (item["output"].present()) question.add_turn("tool", item["output"]);
    question.prompt_is_partial |= item["type"].text() == "item_reference";
  }
  question.continues = request["previous_response_id"].text();
  // A stored prompt may bring tools of its own.
  const bool stored = request["conversation"].present() || request["prompt"].present();
  question.prompt_is_partial |= stored || !question.continues.empty();
  question.has_effects |= stored || request["background"].is(true);
  for (const Json tool : request["tools"].items())
    question.has_effects |= std::ranges::count(kToolsOfTheClient, tool["type"].text()) == 0;
  question.limit_answer({}, request["max_output_tokens"]);
  return question;
}

void read_response_item(Json item, std::size_t index, Answer& answer) {
  const std::string_view type = item["type"].text();
  if (type != "message") answer.add_other(0);
  answer.add({0, Part::kToolCall, index}, item["arguments"].text());
  if (type == "custom_tool_call")
    answer.add({0, Part::kToolCall, index, true}, item["input"].text());
  const Part part = type == "reasoning" ? Part::kReasoning : Part::kContent;
  for (const char* list : {"summary", "content"}) {
    for (const Json piece : item[list].items()) {
      answer.add({0, part}, piece["text"].text());
      answer.end_paragraph(part);
      if (piece["refusal"].present()) answer.add_other(0);
    }
  }
}

void read_response_ending(Json response, Answer& answer) {
  const Json reason = response["incomplete_details"]["reason"];
  answer.finish_choice(0, response["status"].text() == "incomplete" ? reason.text() : "stop");
  answer.tokens = response["usage"]["output_tokens"].count();
  if (response["usage"]["output_tokens_details"]["reasoning_tokens"].count() > 0U)
    answer.add_other(0);
}

void read_response_output(Json response, Answer& answer) {
  std::size_t index = 0;
  for (const Json item : response["output"].items()) read_response_item(item, index++, answer);
}

void read_whole_response(Json response, Answer& answer) {
  answer.id = response["id"].text();
  const std::string_view status = response["status"].text();
  const bool ended = status.empty() || status == "completed" || status == "incomplete";
  if (!response["output"].is_array() || !ended) return;
  read_response_output(response, answer);
  read_response_ending(response, answer);
}

void read_response_event(Json event, Answer& answer) {
  std::string_view type = event["type"].text();
  if (!type.starts_with("response.")) return;
  type.remove_prefix(type.find('.') + 1);
  const std::string_view delta = event["delta"].text();
  answer.open_choice(0);
  if (type == "output_text.delta") {
    answer.add({}, delta);
  } else if (type == "reasoning_text.delta" || type == "reasoning_summary_text.delta") {
    answer.add({0, Part::kReasoning}, delta);
  } else if (type == "function_call_arguments.delta" || type == "custom_tool_call_input.delta") {
    answer.add({0, Part::kToolCall, event["output_index"].count().value_or(0),
                type == "custom_tool_call_input.delta"},
               delta);
  } else if (type == "output_text.done") {
    answer.end_paragraph(Part::kContent);
  } else if (type == "reasoning_text.done" || type == "reasoning_summary_text.done") {
    answer.end_paragraph(Part::kReasoning);
  } else if (type.starts_with("refusal.") ||
             (type == "output_item.added" && event["item"]["type"].text() != "message")) {
    answer.add_other(0);
  } else if (type == "created") {
    answer.id = event["response"]["id"].text();
  } else if (type == "failed") {
    answer.upstream_failed = true;
  } else if (type == "completed" || type == "incomplete") {
    if (answer.bytes() == 0) read_response_output(event["response"], answer);  // It sent no deltas.
    read_response_ending(event["response"], answer);
    answer.conclude();
  }
}

// The specification's event has no "error", but Python's client raises on nothing else.
std::string response_error_event(const Problem& problem, std::size_t events) {
  return fmt::format(
      "event: error\n"
      R"(data: {{"type":"error","code":"{}","message":{},"param":null,"sequence_number":{},"error":{}}})"
      "\n\n",
      problem.code, records::json_string(problem.message), events, openai_error(problem));
}

}  // namespace

const Format kResponses = {"/responses",        Framing::kEvents,    read_responses_request,
                           read_whole_response, read_response_event, openai_error_body,
                           response_error_event};

}  // namespace cled::proxy

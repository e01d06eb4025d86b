// Reads OpenAI's Responses API.
#include <algorithm>

#include "wire/format.h"

namespace cled::wire {
namespace {

bool runs_on_the_client(Json tool) {
  constexpr std::array<std::string_view, 7> kAlways = {
      "function",    "custom",   "namespace",           "local_shell",
      "apply_patch", "computer", "computer_use_preview"};
  const std::string_view type = tool["type"].text();
  if (type == "shell") return !tool["environment"]["type"].text().starts_with("container");
  return std::ranges::count(kAlways, type) > 0 || tool["execution"].text() == "client";
}

void read_response_tools(Json tools, Question& question) {
  for (const Json tool : tools.items()) {
    question.has_effects |= !runs_on_the_client(tool);
    if (tool["type"].text() == "namespace") {
      read_response_tools(tool["tools"], question);
      question.has_unnamed_tools = true;  // Servers join the two names in different ways.
    } else {
      question.add_tool(tool["name"], tool["parameters"]);
    }
  }
}

// "store" is no effect here, given or not: nobody learns the id of a discarded response.
Question read_responses_request(Json request) {
  Question question(request, request);
  question.add_turn("system", request["instructions"]);
  if (request["input"].is_string()) question.add_turn("user", request["input"]);
  for (const Json item : request["input"].items()) {
    if (item["role"].present()) question.add_turn(item["role"].text(), item["content"]);
    if (item["output"].present()) question.add_turn("tool", item["output"]);
    question.prompt_is_partial |= item["type"].text() == "item_reference";
    question.has_unnamed_tools |= item["tools"].present();
  }
  question.set_answer_format(request["text"]["format"]);
  question.may_be_stored = !request["store"].is(false);
  const Json conversation = request["conversation"];
  question.conversation = (conversation.is_object() ? conversation["id"] : conversation).text();
  question.continues = request["previous_response_id"].text();
  // A stored prompt may bring tools of its own.
  const bool stored = request["conversation"].present() || request["prompt"].present();
  question.prompt_is_partial |= stored || !question.continues.empty();
  question.has_effects = stored || request["background"].is(true);
  question.has_unnamed_tools |= stored;
  read_response_tools(request["tools"], question);
  return question;
}

// Any item but words is a call, or what a call on the server gave.
void read_response_call(Json item, Event::Call call, Event& event) {
  const std::string_view type = item["type"].text();
  call.id = item["call_id"].text();
  call.name = item["name"].text();
  call.freeform = type == "custom_tool_call";
  call.by_server = !call.freeform && type != "function_call";
  call.arguments = item[call.freeform ? "input" : "arguments"].text();
  event.calls.push_back(std::move(call));
}

bool holds_words(Json item) {
  return item["type"].text() == "message" || item["type"].text() == "reasoning";
}

void read_ended_response(Json response, Event& event) {
  for (const Json item : response["output"].items()) read_response_item(item, event);
  const std::string_view status = response["status"].text();
  const std::string_view reason = response["incomplete_details"]["reason"].text();
  event.model = response["model"].text();
  Event::Choice& choice = event.choice();
  choice.finish_reason = status != "incomplete" ? "stop" : reason.empty() ? "length" : reason;
  if (status == "cancelled") choice.complaint = Complaint::kAbort;  // vLLM's word for it.
  const Json usage = response["usage"];
  event.usage = {usage["input_tokens"].count(), usage["output_tokens"].count(),
                 usage["output_tokens_details"]["reasoning_tokens"].count()};
}

void read_whole_response(Json response, Event& event) {
  event.id = response["id"].text();
  const std::string_view status = response["status"].text();
  if (response["output"].is_array() && status != "queued" && status != "in_progress")
    read_ended_response(response, event);
}

void read_response_event(Json data, Event& event) {
  std::string_view type = data["type"].text();
  if (type == "error") event.failure = failure_in(data);
  if (!type.starts_with("response.")) return;
  type.remove_prefix(type.find('.') + 1);
  const std::string_view delta = data["delta"].text();
  const std::size_t index = data["output_index"].count().value_or(0);
  const Json item = data["item"];
  Event::Choice& choice = event.choice();
  if (type == "output_text.delta") {
    event.add(Part::kContent, delta);
  } else if (type == "reasoning_text.delta" || type == "reasoning_summary_text.delta") {
    event.add(Part::kReasoning, delta);
  } else if (type == "function_call_arguments.delta" || type == "custom_tool_call_input.delta") {
    event.calls.push_back(
        {.index = index, .arguments = std::string(delta), .freeform = type.starts_with("custom")});
  } else if (type == "output_text.done") {
    event.end_paragraph(Part::kContent);
  } else if (type == "reasoning_text.done" || type == "reasoning_summary_text.done") {
    event.end_paragraph(Part::kReasoning);
  } else if (type.starts_with("refusal.")) {
    choice.has_other = true;
  } else if (type.starts_with("output_item.") && item.present() && !holds_words(item)) {
    read_response_call(item, {.index = index, .whole = type.ends_with("added"), .repeats = true},
                       event);
  } else if (type == "output_item.added") {
    choice.reasons = item["type"].text() == "reasoning";
  } else if (type == "created" && !data["response"]["store"].is(false)) {
    event.id = data["response"]["id"].text();
  } else if (type == "failed") {
    event.failure = failure_in(data["response"]);
  } else if (type == "completed" || type == "incomplete") {
    read_ended_response(data["response"], event);
    event.repeats = event.last = true;
  }
}

}  // namespace

void read_response_item(Json item, Event& event) {
  if (!holds_words(item)) return read_response_call(item, {.whole = true}, event);
  const Part part = item["type"].text() == "reasoning" ? Part::kReasoning : Part::kContent;
  event.choice().reasons |= part == Part::kReasoning;
  for (const char* list : {"summary", "content"}) {
    for (const Json piece : item[list].items()) {
      event.add(part, piece["text"].text());
      event.end_paragraph(part);
      event.choice().has_other |= piece["refusal"].present();
    }
  }
}

const Format kResponses = {"/responses",        Framing::kEvents,    read_responses_request,
                           read_whole_response, read_response_event, openai_error_body,
                           responses_writer};

}  // namespace cled::wire

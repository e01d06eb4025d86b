// Reads Anthropic's Messages API.
#include <algorithm>

#include "wire/format.h"

namespace cled::wire {
namespace {

bool runs_on_the_server(Json tool) {
  constexpr std::array<std::string_view, 7> kClientTypes = {
      "custom", "bash_", "text_editor_", "computer_", "browser_", "memory_", "wait_"};
  const std::string_view type = tool["type"].text();
  return !type.empty() && std::ranges::none_of(kClientTypes, [type](std::string_view start) {
    return type.starts_with(start);
  });
}

Question read_messages_request(Json request) {
  Question question(request, request);
  question.add_turn("system", request["system"]);
  question.add_messages(request["messages"]);
  question.set_answer_format(request["output_config"]["format"]);
  question.set_answer_format(request["output_format"]);
  question.prompt_is_partial |= request["thread"]["previous_message_id"].present();
  question.has_effects = !request["mcp_servers"].items().empty() ||
                         request["container"].present() || request["thread"].present();
  for (const Json tool : request["tools"].items()) {
    question.has_effects |= runs_on_the_server(tool);
    question.add_tool(tool["name"], tool["input_schema"]);
  }
  question.has_unnamed_tools |= question.has_effects;
  return question;
}

Usage read_message_usage(Json usage) {
  Usage read{usage["input_tokens"].count(), usage["output_tokens"].count()};
  if (read.prompt) {
    *read.prompt += usage["cache_read_input_tokens"].count().value_or(0) +
                    usage["cache_creation_input_tokens"].count().value_or(0);
  }
  return read;
}

// Text blocks in a row are one text, which citations have cut.
void read_block(Json block, std::size_t index, bool whole, Event& event) {
  const std::string_view type = block["type"].text();
  event.add(Part::kContent, block["text"].text());
  if (type == "text") return;
  event.end_paragraph(Part::kContent);
  event.end_paragraph(Part::kReasoning);
  event.add(Part::kReasoning, block["thinking"].text());
  if (type.ends_with("thinking")) {
    event.choice().reasons = true;
  } else if (!type.ends_with("tool_use")) {
    event.choice().has_other = true;
  } else {
    const std::string input = block["input"].copy();
    event.calls.push_back({.index = index,
                           .id = std::string(block["id"].text()),
                           .name = std::string(block["name"].text()),
                           .arguments = whole ? input : "",
                           .whole = true,
                           .by_server = type != "tool_use"});
    // Some servers stream a call with no deltas.
    if (!whole && input != "{}")
      event.calls.push_back({.index = index, .arguments = input, .repeats = true});
  }
}

void read_whole_message(Json message, Event& event) {
  if (!message["content"].is_array()) return;
  event.choice().finish_reason = message["stop_reason"].text();
  for (const Json block : message["content"].items()) read_block(block, 0, true, event);
  event.usage = read_message_usage(message["usage"]);
  event.model = message["model"].text();
}

void read_message_event(Json data, Event& event) {
  const std::string_view type = data["type"].text();
  const Json delta = data["delta"];
  const std::size_t index = data["index"].count().value_or(0);
  if (type == "content_block_delta") {
    event.add(Part::kContent, delta["text"].text());
    event.add(Part::kReasoning, delta["thinking"].text());
    if (delta["partial_json"].is_string())
      event.calls.push_back(
          {.index = index, .arguments = std::string(delta["partial_json"].text())});
  } else if (type == "content_block_start") {
    read_block(data["content_block"], index, false, event);
  } else if (type == "message_start") {
    event.choice();
    event.model = data["message"]["model"].text();
    event.usage.prompt = read_message_usage(data["message"]["usage"]).prompt;
  } else if (type == "message_delta") {
    event.choice().finish_reason = delta["stop_reason"].text();
    event.usage = read_message_usage(data["usage"]);
  } else if (type == "message_stop") {
    event.last = true;
  }
}

}  // namespace

const Format kMessages = {"/v1/messages",     Framing::kEvents,   read_messages_request,
                          read_whole_message, read_message_event, messages_error_body,
                          messages_writer};

}  // namespace cled::wire

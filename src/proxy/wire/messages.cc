// Anthropic's Messages API.
#include <fmt/core.h>

#include <algorithm>

#include "proxy/wire/format.h"
#include "records/json_fields.h"

namespace cled::proxy {
namespace {

bool runs_on_the_server(Json tool) {
  constexpr std::array<std::string_view, 5> kClientTypes = {"custom", "bash_", "text_editor_",
                                                            "computer_", "memory_"};
  const std::string_view type = tool["type"].text();
  return !type.empty() && std::ranges::none_of(kClientTypes, [type](std::string_view start) {
    return type.starts_with(start);
  });
}

Question read_messages_request(Json request) {
  Question question(request);
  question.add_turn("system", request["system"]);
  question.add_messages(request["messages"]);
  question.limit_answer(request["stop_sequences"], request["max_tokens"]);
  question.has_effects |= !request["mcp_servers"].items().empty() ||
                          request["container"].present() ||
                          std::ranges::any_of(request["tools"].items(), runs_on_the_server);
  return question;
}

// Text blocks in a row are one text, which citations have cut.
void read_block(Json block, Answer& answer) {
  answer.add({}, block["text"].text());
  if (block["type"].text() == "text") return;
  answer.add_other(0);
  answer.end_paragraph(Part::kContent);
  answer.end_paragraph(Part::kReasoning);
  answer.add({0, Part::kReasoning}, block["thinking"].text());
}

void read_whole_message(Json message, Answer& answer) {
  if (!message["content"].is_array()) return;
  std::size_t index = 0;
  for (const Json block : message["content"].items()) {
    read_block(block, answer);
    if (block["input"].present())
      answer.add({0, Part::kToolCall, index++}, block["input"].as_json());
  }
  answer.finish_choice(0, message["stop_reason"].text());
  answer.tokens = message["usage"]["output_tokens"].count();
}

void read_message_event(Json event, Answer& answer) {
  const std::string_view type = event["type"].text();
  const Json delta = event["delta"];
  if (type == "content_block_delta") {
    answer.add({}, delta["text"].text());
    answer.add({0, Part::kReasoning}, delta["thinking"].text());
    answer.add({0, Part::kToolCall, event["index"].count().value_or(0)},
               delta["partial_json"].text());
  } else if (type == "content_block_start") {
    read_block(event["content_block"], answer);
  } else if (type == "message_start") {
    answer.open_choice(0);
  } else if (type == "message_delta") {
    answer.finish_choice(0, delta["stop_reason"].text());
    answer.tokens = event["usage"]["output_tokens"].count();
  } else if (type == "message_stop") {
    answer.conclude();
  }
}

std::string message_error_body(const Problem& problem) {
  return fmt::format(R"({{"type":"error","error":{{"type":"{}","code":"{}","message":{}}}}})",
                     problem.status < 500 ? "invalid_request_error" : "api_error", problem.code,
                     records::json_string(problem.message));
}

std::string message_error_event(const Problem& problem, std::size_t /*events*/) {
  return fmt::format("event: error\ndata: {}\n\n", message_error_body(problem));
}

}  // namespace

const Format kMessages = {"/v1/messages",     Framing::kEvents,   read_messages_request,
                          read_whole_message, read_message_event, message_error_body,
                          message_error_event};

}  // namespace cled::proxy

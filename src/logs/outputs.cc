#include "logs/outputs.h"

#include <algorithm>

#include "records/record.h"

namespace cled::logs {
namespace {

using wire::Event;

void read_gemini(Json reply, Event& event) {
  std::size_t index = 0;
  for (const Json candidate : reply["candidates"].items()) {
    const std::string reason = finish_reason_of(candidate);
    Event::Choice& choice = event.choice(index);
    // A piece of a stream has no reason, and ends anywhere.
    choice.finish_reason = reason.empty() ? "length" : reason;
    choice.has_other = reason.empty();
    if (reason == "malformed_function_call") choice.complaint = wire::Complaint::kAbort;
    read_parts(candidate["content"]["parts"], event, index++);
  }
  const Json usage = first_of(reply, {"usageMetadata", "usage_metadata"});
  event.usage.answer = first_of(usage, {"candidatesTokenCount", "candidates_token_count"}).count();
  event.usage.reasoning = first_of(usage, {"thoughtsTokenCount", "thoughts_token_count"}).count();
  event.model = first_of(reply, {"modelVersion", "model_version"}).text();
}

bool read_turns(std::vector<Json> turns, Event& event) {
  // Some logs have the whole conversation, with the answer at its end.
  const auto asked = std::ranges::find_if(turns.rbegin(), turns.rend(), [](Json turn) {
    return role_of(turn) != "assistant" || (!is_turn(turn) && !is_response_item(turn));
  });
  if (asked != turns.rend() && !is_turn(*asked)) return false;
  turns.erase(turns.begin(), asked.base());
  // OpenTelemetry has a message for each choice.
  std::size_t choice = 0;
  for (const Json turn : turns) {
    read_turn(turn, event, choice);
    event.end_paragraph(wire::Part::kContent);
    if (turn["parts"].is_array()) ++choice;
  }
  return !turns.empty();
}

// A choice, a generation, or a framework's object around one of those or around a reply.
bool read_wrapped(Json wrapper, Event& event) {
  for (const std::string_view name :
       {"message", "content", "output", "kwargs", "messages", "generations", "response"}) {
    Json inner = wrapper[name];
    while (name == "generations" && inner.is_array()) inner = inner.item(0);
    // Strands keeps a message's parts in a string.
    std::optional<records::JsonDocument> within;
    if (inner.text().starts_with("[{") && wrapper.has("finish_reason") &&
        records::is_json(inner.text()))
      inner = within.emplace(inner.text()).root();
    if (inner.is_string() || !inner.present() || !read_output(inner, event)) continue;
    if (std::string reason = finish_reason_of(wrapper); !reason.empty() && !event.choices.empty()) {
      event.choice().finish_reason = std::move(reason);
      event.choice().complaint = wire::complaint_in(wrapper);
    }
    return true;
  }
  return false;
}

}  // namespace

bool has_error(Json value) {
  const Json error = value["error"];
  return error.size() > 0 || !error.text().empty() || error.is(true) ||
         value["object"].text() == "error" ||
         records::count_of(first_of(value, {"status_code", "status"})) >= 400U;
}

const wire::Format* format_of(Json reply) {
  // A piece of a stream is no answer.
  if (reply["choices"].is_array()) {
    const Json choice = reply["choices"].item(0);
    return choice["message"].present() || choice["text"].is_string() ? &wire::kChat : nullptr;
  }
  if (reply["output"].is_array() &&
      (reply["object"].text() == "response" ||
       (reply["status"].is_string() && reply["output"].item(0)["type"].is_string())))
    return &wire::kResponses;
  if (reply["content"].is_array() && reply.has("stop_reason") &&
      (reply["type"].text() == "message" || !reply.has("role")))
    return &wire::kMessages;
  if (reply["done"].is(true) && (reply["message"].is_object() || reply["response"].is_string()))
    return &wire::kOllamaChat;
  const Json first = reply.is_array() ? reply.item(0) : reply;
  return first["stop"].is(true) && first["content"].is_string() ? &wire::kLlamaCompletion : nullptr;
}

bool is_gemini_reply(Json reply) {
  const Json candidate = reply["candidates"].item(0);
  return candidate["content"].is_object() ||
         first_of(candidate, {"finishReason", "finish_reason"}).present() ||
         first_of(reply, {"promptFeedback", "usageMetadata"}).is_object();
}

bool read_output(Json output, Event& event) {
  if (const wire::Format* format = format_of(output)) {
    format->read_whole(output, event);
  } else if (is_gemini_reply(output)) {
    read_gemini(output, event);
  } else if (are_parts(output)) {
    event.choice();
    read_parts(output, event);
  } else if (!read_turns(output.is_array() ? output.items() : std::vector{output}, event)) {
    if (!output.is_array()) return read_wrapped(output, event);
    return !output.item(1).exists() && output.item(0).is_object() &&
           read_output(output.item(0), event);
  }
  return true;
}

}  // namespace cled::logs

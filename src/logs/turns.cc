#include "logs/turns.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "records/line_reader.h"
#include "wire/format.h"

namespace cled::logs {
namespace {

using wire::Event;
using wire::Part;

Json speaker_of(Json turn) { return first_of(turn, {"role", "from", "sender"}); }

Json parts_of(Json turn) {
  for (const std::string_view name : {"parts", "content", "contents"})
    if (const Json parts = turn[name]; parts.item(0).present()) return parts;
  return {};
}

Json words_of(Json turn) {
  for (const std::string_view name : {"content", "value", "text"})
    if (const Json words = turn[name]; !words.text().empty()) return words;
  return {};
}

void add_call(Json call, Event& event, std::size_t choice) {
  const Json function = call["function"].is_object() ? call["function"]
                        : call["custom"].is_object() ? call["custom"]
                                                     : call;
  const std::string_view type = call["type"].text();
  event.calls.push_back(
      {.choice = choice,
       .name =
           std::string(first_of(function, {"name", "toolName", "tool.name", "function"}).text()),
       .arguments = as_text(first_of(function, {"arguments", "input", "args", "tool.args"})),
       .whole = true,
       .freeform = call["custom"].is_object(),
       .by_server = type.starts_with("server_") || type.starts_with("mcp_")});
}

// ShareGPT has the name and the arguments, of one call or of several, in one string.
void read_written_calls(std::string_view json, Event& event) try {
  const records::JsonDocument document(json);
  const Json root = document.root();
  for (const Json call : root.is_array() ? root.items() : std::vector{root}) {
    add_call(call, event, 0);
    if (event.calls.back().arguments.empty()) event.calls.back().arguments = call.as_json();
  }
} catch (const Error&) {
  event.calls.push_back({.arguments = std::string(json), .whole = true});
}

void read_part(Json part, Event& event, std::size_t choice) {
  const std::string_view type = part["type"].text();
  const Json words = part.is_string() ? part : words_of(part);
  const Json bedrock = part["reasoningContent"];
  const bool reasons = type.ends_with("thinking") || type == "reasoning" ||
                       part["thought"].is(true) || bedrock.present();
  if (!reasons &&
      (type.ends_with("text") || (type.empty() && (words.present() || part["text"].is_string()))))
    return event.add(Part::kContent, words.text(), choice);
  for (const Part kind : {Part::kContent, Part::kReasoning})
    event.words.push_back({choice, kind, {}, true});
  const Json call = first_of(part, {"functionCall", "function_call", "toolUse"});
  if (reasons) {
    event.choice(choice).reasons = true;
    if (part["redacted"].is(true)) return;  // Its text is a cipher.
    for (const Json text :
         {words, first_of(part, {"thinking", "reasoning"}), bedrock["reasoningText"]["text"]})
      event.add(Part::kReasoning, text.text(), choice);
  } else if (call.present() || type.ends_with("tool_use") || type == "tool_call" ||
             type == "tool-call" || type == "function" || part.has("tool.name") ||
             part.has("toolName")) {
    add_call(call.present() ? call : part, event, choice);
  } else {
    event.choice(choice).has_other = true;
  }
}

// What a chat completion has beside its content. False if that is no call.
bool read_extras(Json turn, Event& event, std::size_t choice, bool with_calls) {
  event.add(Part::kReasoning, first_of(turn, {"reasoning_content", "reasoning", "thinking"}).text(),
            choice);
  event.choice(choice).has_other |=
      turn["refusal"].given() || turn["audio"].present() || turn["images"].item(0).present();
  if (!with_calls) return false;
  const std::size_t before = event.calls.size();
  for (const Json call : first_of(turn, {"tool_calls", "toolCalls"}).items())
    add_call(call, event, choice);
  if (turn["function_call"].is_object()) add_call(turn["function_call"], event, choice);
  return event.calls.size() > before;
}

}  // namespace

Json first_of(Json object, std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names)
    if (const Json value = object[name]; value.given()) return value;
  return {};
}

std::string as_text(Json value) {
  return value.is_string() ? std::string(value.text()) : value.copy();
}

bool is_turn(Json value) {
  const std::string_view type = value["type"].text();
  if (value["role"].is_string() || type == "ai" || type == "human" || type == "tool" ||
      type == "system")
    return value.has("content") || value.has("parts") || value.has("tool_calls");
  return speaker_of(value).is_string() && (value.has("value") || value.has("text"));
}

// ShareGPT's speakers go by many names, and the Responses API's calls by none.
std::string_view role_of(Json turn) {
  const Json speaker = speaker_of(turn);
  const std::string_view type = turn["type"].text();
  const std::string_view role = speaker.present() ? speaker.text() : type;
  for (const std::string_view name :
       {"assistant", "gpt", "chatgpt", "model", "bot", "ai", "bard", "bing", "reasoning"}) {
    if (role.size() == name.size() && records::has_extension(role, name)) return "assistant";
  }
  if (role.ends_with("_call")) return "assistant";
  if (role == "human") return "user";
  const bool is_result = role == "observation" || role == "function" ||
                         role == "function_response" || type.ends_with("_call_output");
  return is_result ? "tool" : role;
}

std::string finish_reason_of(Json choice) {
  // Google's clients may leave it a number.
  constexpr std::array<const char*, 5> kNumbered = {"", "stop", "length", "content_filter",
                                                    "content_filter"};
  if (const auto number = choice["finish_reason"].count())
    return *number < kNumbered.size() ? kNumbered.at(*number) : "other";
  std::string reason(
      first_of(choice, {"finish_reason", "finishReason", "stop_reason", "stopReason"}).text());
  for (char& letter : reason)
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  for (const char* word :
       {"safety", "recitation", "blocklist", "prohibited", "spii", "guardrail", "filter"})
    if (reason.find(word) != std::string::npos) return "content_filter";
  return reason == "model_length" ? "length" : reason;
}

bool are_parts(Json parts) {
  return parts.item(0).present() && std::ranges::all_of(parts.items(), [](Json part) {
           const std::string_view type = part["type"].text();
           return (part.has("text") && (part.size() == 1 || type == "text")) ||
                  part.has("thinking") || type == "tool_use" || part["function"].has("arguments") ||
                  first_of(part,
                           {"tool.name", "toolName", "toolUse", "functionCall", "reasoningContent"})
                      .present();
         });
}

bool is_response_item(Json item) {
  const std::string_view type = item["type"].text();
  return (type == "reasoning" && item["summary"].is_array()) ||
         (type.ends_with("_call") &&
          (item.has("call_id") || item.has("arguments") || (item.has("id") && item.has("status"))));
}

void read_parts(Json parts, Event& event, std::size_t choice) {
  for (const Json part : parts.items()) read_part(part, event, choice);
}

void read_turn(Json turn, Event& event, std::size_t choice) {
  event.choice(choice);
  const std::size_t calls = event.calls.size();
  if (turn["from"].text().ends_with("_call")) {
    read_written_calls(as_text(turn["value"]), event);
  } else if (!is_turn(turn) && turn["type"].present()) {
    wire::read_response_item(turn, event);
  } else if (const Json parts = parts_of(turn); parts.present()) {
    read_parts(parts, event, choice);
  } else if (turn["finish_reason"].text() == "tool_calls" &&
             words_of(turn).text().starts_with(R"([{"function")")) {
    read_written_calls(words_of(turn).text(), event);
  } else {
    event.add(Part::kContent, words_of(turn).text(), choice);
  }
  // LangChain may give a call in all three places.
  const bool has_calls = event.calls.size() > calls;
  const bool has_own = read_extras(turn, event, choice, !has_calls);
  if (const Json more = turn["additional_kwargs"]; more.is_object())
    read_extras(more, event, choice, !has_calls && !has_own);
  if (std::string reason = finish_reason_of(turn); !reason.empty()) {
    event.choice(choice).finish_reason = std::move(reason);
    event.choice(choice).complaint = wire::complaint_in(turn);
  }
}

bool is_chat_turn(Json turn) {
  return turn["role"].is_string() && !turn.has("parts") &&
         std::ranges::none_of(turn["content"].items(), [](Json block) {
           const std::string_view type = block["type"].text();
           return type.empty() || type.ends_with("tool_use") || type.ends_with("thinking");
         });
}

void add_to_prompt(Json turn, wire::Question& question) {
  const std::string_view role = role_of(turn);
  if (!turn["parts"].is_array()) {
    const bool is_call = turn["from"].text().ends_with("_call");
    const Json content = first_of(turn, {"content", "value", "text", "output"});
    question.add_turn(role, is_call ? Json() : content);
    question.answers_a_tool |= content.item(0).has("toolResult");
    question.prompt_is_partial |= turn["images"].item(0).present();
    return;
  }
  for (const Json part : turn["parts"].items()) {
    const std::string_view type = part["type"].text();
    const bool is_result = type == "tool_call_response" ||
                           first_of(part, {"functionResponse", "function_response"}).present();
    const bool has_words = type.empty() || type == "text";
    question.add_turn(is_result ? "tool" : role, is_result ? first_of(part, {"response", "result"})
                                                 : has_words ? words_of(part)
                                                             : Json());
    question.prompt_is_partial |=
        type == "blob" || type == "file" || type == "uri" ||
        first_of(part, {"inlineData", "inline_data", "fileData", "file_data"}).present();
  }
}

}  // namespace cled::logs

#include "logs/exchange.h"

#include <algorithm>

#include "logs/times.h"

namespace cled::logs {
namespace {

using wire::Event;
using wire::Part;

// ShareGPT's speakers go by many names, and the Responses API's calls by none.
std::string_view role_of(Json turn) {
  const std::string_view role = turn[turn["from"].present() ? "from" : "role"].text();
  const std::string_view type = turn["type"].text();
  for (const std::string_view name : {"assistant", "gpt", "chatgpt", "model", "bot", "ai", "bard",
                                      "bing", "function_call", "tool_call"}) {
    if (role.size() == name.size() && records::has_extension(role, name)) return "assistant";
  }
  if (role.empty() && (type == "reasoning" || type.ends_with("_call"))) return "assistant";
  if (role == "human") return "user";
  const bool is_result = role == "observation" || role == "function" ||
                         role == "function_response" || type.ends_with("_call_output");
  return is_result ? "tool" : role;
}

std::string as_text(Json value) {
  return value.is_string() ? std::string(value.text()) : value.copy();
}

// OpenTelemetry's.
void read_parts(Json parts, std::size_t choice, Event& event) {
  for (const Json part : parts.items()) {
    const std::string_view type = part["type"].text();
    if (type == "text" || type == "reasoning") {
      event.add(type == "text" ? Part::kContent : Part::kReasoning, part["content"].text(), choice);
      event.choice(choice).reasons |= type == "reasoning";
    } else if (type == "tool_call") {
      event.calls.push_back({.choice = choice, .arguments = as_text(part["arguments"])});
    } else {
      event.choice(choice).has_other = true;
    }
  }
}

// ShareGPT has the name and the arguments, of one call or of several, in one string.
void read_written_calls(std::string_view json, Event& event) try {
  const records::JsonDocument document(json);
  const Json root = document.root();
  for (const Json call : root.is_array() ? root.items() : std::vector{root})
    event.calls.push_back({.arguments = as_text(call.has("arguments") ? call["arguments"] : call)});
} catch (const Error&) {
  event.calls.push_back({.arguments = std::string(json)});
}

bool has_anthropic_blocks(Json turn) {
  return std::ranges::any_of(turn["content"].items(), [](Json block) {
    const std::string_view type = block["type"].text();
    return type.ends_with("tool_use") || type.ends_with("thinking");
  });
}

void read_turn(Json turn, Event& event) {
  event.choice();
  if (turn["parts"].is_array()) {
    read_parts(turn["parts"], 0, event);
  } else if (turn["from"].text().ends_with("_call")) {
    read_written_calls(as_text(turn["value"]), event);
  } else if (turn["from"].present()) {
    event.add(Part::kContent, first_of(turn, {"value", "text", "content"}).text());
    wire::read_chat_turn(turn["content"].given() ? Json() : turn, event);
  } else if (!turn["role"].present() && turn["type"].present()) {
    wire::read_response_item(turn, event);
  } else if (has_anthropic_blocks(turn)) {
    wire::kMessages.read_whole(turn, event);
  } else {
    event.add(Part::kReasoning, turn["thinking"].text());  // Ollama's.
    wire::read_chat_turn(turn, event);
  }
  if (const Json reason = first_of(turn, {"finish_reason", "stop_reason"}); reason.present())
    event.choice().finish_reason = reason.text();
}

// OpenTelemetry has a message for each choice.
void read_choices_of_parts(const std::vector<Json>& messages, Event& event) {
  for (std::size_t index = 0; index < messages.size(); ++index) {
    const std::string_view reason = messages[index]["finish_reason"].text();
    event.choice(index).finish_reason = reason;
    if (reason == "error") event.choice(index).complaint = wire::Complaint::kAbort;
    read_parts(messages[index]["parts"], index, event);
  }
}

wire::Question read_question(Json request, Json settings) {
  if (const wire::Format* format = format_of_request(request)) return format->read_request(request);
  wire::Question question({}, settings);
  if (request.is_string()) question.add_turn("user", request);
  if (is_turn(request)) add_to_prompt(request, question);
  for (const Json turn : request.items()) add_to_prompt(turn, question);
  return question;
}

}  // namespace

Json time_of_row(Json row) {
  Json odd;
  for (const std::string_view name :
       {"time", "timestamp", "@timestamp", "ts", "created_at", "created"}) {
    const Json time = row[name];
    if (!time.given()) continue;
    if (seconds_of(time)) return time;
    if (!odd.present()) odd = time;
  }
  return odd;
}

Json replica_of_row(Json row, Answers& answers) {
  const Json own = first_of(row, {"replica", "upstream", "api_base", "server", "pod", "host"});
  return own.present() ? own : first_of(answers.opened(row["metadata"]), {"replica", "api_base"});
}

Json first_of(Json object, std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names)
    if (const Json value = object[name]; value.given()) return value;
  return {};
}

bool is_turn(Json value) {
  return (value["role"].is_string() &&
          (value.has("content") || value.has("parts") || value.has("tool_calls"))) ||
         (value["from"].is_string() && (value.has("value") || value.has("text")));
}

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
  if (reply["output"].is_array() && reply["object"].text() == "response") return &wire::kResponses;
  if (reply["content"].is_array() && reply["type"].text() == "message" && reply.has("stop_reason"))
    return &wire::kMessages;
  if (reply["done"].is(true) && (reply["message"].is_object() || reply["response"].is_string()))
    return &wire::kOllamaChat;
  return nullptr;
}

const wire::Format* format_of_request(Json request) {
  if (request["messages"].is_array()) {
    if (request["options"].is_object()) return &wire::kOllamaChat;
    return request["system"].present() ? &wire::kMessages : &wire::kChat;
  }
  if (request["input"].present()) return &wire::kResponses;
  return request["prompt"].present() ? &wire::kCompletions : nullptr;
}

std::string chat_request_of(const records::Provenance& asked) {
  std::vector<std::string> messages;
  const auto add = [&messages](std::string_view role, std::string_view text) {
    if (!text.empty())
      messages.push_back(records::json_object(
          {{"role", records::json_string(role)}, {"content", records::json_string(text)}}));
  };
  add("system", asked.system.text());
  for (const Json part : asked.system.items())
    add("system", first_of(part, {"text", "content"}).text());
  add("user", asked.request.text());
  std::vector<Json> turns =
      is_turn(asked.request) ? std::vector{asked.request} : asked.request.items();
  turns.resize(asked.turns.value_or(turns.size()));
  for (const Json turn : turns) {
    if (turn["role"].is_string() && !turn.has("parts") && !has_anthropic_blocks(turn)) {
      messages.push_back(turn.as_json());
      continue;
    }
    // In another dialect, only plain words can be told as the model saw them.
    wire::Question words({}, {});
    add_to_prompt(turn, words);
    if (words.prompt_is_partial || words.answers_a_tool || words.prompts.front().empty())
      return "{}";
    add(role_of(turn), words.prompts.front());
  }
  return asked.settings.with({{"messages", records::json_array(messages)}});
}

void add_to_prompt(Json turn, wire::Question& question) {
  const std::string_view role = role_of(turn);
  if (!turn["parts"].is_array()) {
    const bool is_call = turn["from"].text().ends_with("_call");
    question.add_turn(role,
                      is_call ? Json() : first_of(turn, {"content", "value", "text", "output"}));
    question.prompt_is_partial |= turn["images"].item(0).present();
    return;
  }
  for (const Json part : turn["parts"].items()) {
    const std::string_view type = part["type"].text();
    const bool is_result = type == "tool_call_response";
    question.add_turn(is_result ? "tool" : role, is_result ? first_of(part, {"response", "result"})
                                                 : type == "text" ? part["content"]
                                                                  : Json());
    question.prompt_is_partial |= type == "blob" || type == "file" || type == "uri";
  }
}

const wire::Question& question_of(Json request, Answers& answers, Json settings) {
  answers.asked = {.request = request, .settings = settings};
  return answers.keep(read_question(request, settings));
}

bool read_output(Json output, Event& event) {
  if (const wire::Format* format = format_of(output)) {
    format->read_whole(output, event);
    return true;
  }
  std::vector<Json> turns = output.is_array() ? output.items() : std::vector{output};
  // Some logs have the whole conversation, with the answer at its end.
  const auto asked = std::ranges::find_if(turns.rbegin(), turns.rend(),
                                          [](Json turn) { return role_of(turn) != "assistant"; });
  if (asked != turns.rend() && !is_turn(*asked)) return false;
  turns.erase(turns.begin(), asked.base());
  if (turns.empty()) return false;
  if (turns.front()["parts"].is_array()) {
    read_choices_of_parts(turns, event);
    return true;
  }
  for (const Json turn : turns) {
    read_turn(turn, event);
    event.end_paragraph(Part::kContent);
  }
  return true;
}

bool add_output(const wire::Question& question, Json output, Origin origin, Answers& answers,
                const wire::Usage& usage) {
  Event event;
  if (!read_output(output, event)) return false;
  if (has_error(output) || output["status"].text() == "failed") {
    ++answers.failed;
    return true;
  }
  if (!event.usage.answer) event.usage.update(usage);
  origin.reply = output;
  if (!origin.id && output["id"].is_string()) origin.id = records::id_of(output["id"]);
  if (origin.model.empty()) origin.model = output["model"].text();
  if (!seconds_of(origin.time) && time_of_row(output).present()) origin.time = time_of_row(output);
  answers.add(question, std::move(event), origin);
  return true;
}

void add_plain_output(const wire::Question& question, std::string_view text, Origin origin,
                      Answers& answers, const wire::Usage& usage) {
  Event event;
  event.choice();
  event.add(Part::kContent, text);
  event.usage = usage;
  answers.add(question, std::move(event), origin);
}

void add_conversation(Json row, Json turns, Answers& answers) {
  const Json system = row["system"];
  answers.asked = {turns, 0, system, row};
  wire::Question& question = answers.keep(wire::Question({}, {}));
  question.add_turn("system", system);
  // The prompts are parts of one text, which moves while it grows.
  const std::string& all = question.prompts.front();
  const std::size_t first = answers.records.size();
  std::vector<std::size_t> starts;
  Origin origin;
  for (const Json turn : turns.items()) {
    if (role_of(turn) == "assistant") {
      Event event;
      read_turn(turn, event);
      origin.model = turn["model"].text();
      origin.time = time_of_row(turn);
      answers.add(question, std::move(event), origin);
      starts.resize(answers.records.size() - first, all.size() - question.prompt_of(0).size());
    }
    add_to_prompt(turn, question);
    answers.asked.turns = answers.asked.turns.value_or(0) + 1;
  }
  for (std::size_t i = 0; i < starts.size(); ++i) {
    std::string_view& prompt = answers.records[first + i].prompt;
    prompt = std::string_view(all).substr(starts[i], prompt.size());
  }
}

}  // namespace cled::logs

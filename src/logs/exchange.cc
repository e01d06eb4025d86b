#include "logs/exchange.h"

#include <algorithm>

#include "logs/times.h"

namespace cled::logs {
namespace {

using wire::Event;

void add_tools(Json tools, wire::Question& question) {
  for (const Json tool : tools.items()) {
    const Json function = tool["function"].is_object() ? tool["function"] : tool;
    question.add_tool(function["name"], first_of(function, {"parameters", "input_schema"}));
  }
}

wire::Question read_question(Json request, Json settings, Json reply, Answers& answers) {
  const wire::Format* format = format_of_request(request);
  if (format != nullptr) {
    // Their requests may look like OpenAI's.
    const wire::Format* own = format_of(reply);
    const bool is_alike = own == &wire::kOllamaChat || own == &wire::kLlamaCompletion ||
                          (own == &wire::kMessages && format == &wire::kChat);
    return (is_alike ? own : format)->read_request(request);
  }
  wire::Question question(settings, settings);
  add_tools(answers.opened(settings["tools"]), question);
  if (request.is_string()) question.add_turn("user", request);
  if (is_turn(request)) add_to_prompt(request, question);
  for (const Json turn : (request.is_array() ? request : request["contents"]).items())
    add_to_prompt(turn, question);
  return question;
}

std::size_t hash_after(std::size_t before, std::string_view text) {
  return before * 1'000'003 + std::hash<std::string_view>()(text);
}

}  // namespace

Json time_of_row(Json row) {
  Json odd;
  for (const std::string_view name :
       {"time", "timestamp", "@timestamp", "ts", "created_at", "created", "createTime"}) {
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

const wire::Format* format_of_request(Json request) {
  if (const Json messages = request["messages"]; messages.is_array()) {
    if (messages.item(0).is_array()) return &wire::kChatBatch;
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
    if (is_chat_turn(turn)) {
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

wire::Question& question_of(Json request, Answers& answers, Json settings, Json reply) {
  answers.asked = {.request = request, .settings = settings};
  return answers.keep(read_question(request, settings, reply, answers));
}

bool add_output(const wire::Question& question, Json output, Origin origin, Answers& answers,
                const wire::Usage& usage) {
  Event event;
  if (!read_output(output, event)) return false;
  if (has_error(output) || output["status"].text() == "failed") {
    answers.failed.push_back(origin.replica);
    return true;
  }
  if (!event.usage.answer) event.usage.update(usage);
  origin.reply = output;
  if (const Json id = first_of(output, {"id", "responseId"}); !origin.id && id.is_string())
    origin.id = records::id_of(id);
  if (origin.model.empty()) origin.model = answers.keep(event.model);
  if (origin.model.empty()) origin.model = output["model"].text();
  if (!seconds_of(origin.time) && time_of_row(output).present()) origin.time = time_of_row(output);
  answers.add(question, std::move(event), origin);
  return true;
}

void add_plain_output(const wire::Question& question, std::string_view text, Origin origin,
                      Answers& answers, const wire::Usage& usage) {
  Event event;
  event.choice().finish_reason = finish_reason_of(origin.reply);
  event.choice().complaint = wire::complaint_in(origin.reply);
  event.add(wire::Part::kContent, text);
  event.usage = usage;
  answers.add(question, std::move(event), origin);
}

void add_any_output(const wire::Question& question, Json output, const Origin& origin,
                    Answers& answers, const wire::Usage& usage) {
  if (output.present() && !add_output(question, answers.opened(output), origin, answers, usage))
    add_plain_output(question, as_text(output), origin, answers, usage);
}

void add_conversation(Json row, Json turns, Answers& answers, Json last_choice) {
  const Json system = row["system"];
  answers.asked = {turns, 0, system, row};
  wire::Question& question = answers.keep(wire::Question({}, {}));
  add_tools(answers.opened(row["tools"]), question);
  question.forbids_calls = true;  // Data sets write calls into the content on purpose.
  question.add_turn("system", system);
  // The prompts are parts of one text, which moves while it grows.
  const std::string& all = question.prompts.front();
  const std::size_t first = answers.records.size();
  std::vector<std::size_t> starts;
  Origin origin;
  std::size_t key = 0;
  std::optional<std::size_t> last_key;
  const std::vector<Json> list = turns.items();
  for (const Json& turn : list) {
    const std::string_view role = role_of(turn);
    // Inspect says which turns were given to the model.
    const bool is_answer = role == "assistant" && turn["source"].text() != "input";
    const bool is_last = &turn == &list.back();
    if (is_answer) {
      Event event;
      read_turn(turn, event);
      if (is_last && last_choice.present())
        event.choice().finish_reason = finish_reason_of(last_choice);
      for (const Event::Call& call : event.calls) key = hash_after(key, call.arguments);
      origin.model = turn["model"].text();
      origin.time = time_of_row(turn);
      answers.add(question, std::move(event), origin);
      starts.resize(answers.records.size() - first, all.size() - question.prompt_of(0).size());
    }
    const std::size_t before = all.size();
    add_to_prompt(turn, question);
    answers.asked.turns = answers.asked.turns.value_or(0) + 1;
    // A system prompt may change from turn to turn.
    if (role != "system") key = hash_after(key, std::string_view(all).substr(before));
    if (is_answer) last_key = key;
    if (is_answer && !is_last) answers.marks.push_back({key, answers.records.size()});
  }
  // Only a row that is one conversation can go on with another.
  answers.key = first == 0 ? last_key : std::nullopt;
  for (std::size_t i = 0; i < starts.size(); ++i) {
    std::string_view& prompt = answers.records[first + i].prompt;
    prompt = std::string_view(all).substr(starts[i], prompt.size());
  }
}

}  // namespace cled::logs

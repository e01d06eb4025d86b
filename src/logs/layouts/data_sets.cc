// cled's records, conversations, and the data sets that models are tuned on.
#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "base/names.h"
#include "logs/layouts/readers.h"
#include "logs/times.h"

namespace cled::logs {
namespace {

// As a server names it, or as the lab's `cut`.
FinishReason ending_of_record(Json row) {
  const FinishReason named = records::finish_reason_named(row["finish_reason"].text());
  const std::optional<bool> cut = records::truth_of(row["cut"]);
  if (named != FinishReason::kUnknown || !cut) return named;
  return *cut ? FinishReason::kLength : FinishReason::kStop;
}

// Whether it has any string but a time, or a name such as an id.
bool may_hold_a_reply(Json value) {
  constexpr std::size_t kLongestName = 64;
  if (!value.is_string()) {
    return std::ranges::any_of(value.items(), may_hold_a_reply) ||
           std::ranges::any_of(value.members(),
                               [](const auto& one) { return may_hold_a_reply(one.second); });
  }
  const std::string_view text = value.text();
  const bool is_name = !text.empty() && text.size() <= kLongestName &&
                       std::isalnum(static_cast<unsigned char>(text.front())) != 0 &&
                       text.find_first_of(" \n") == std::string_view::npos && !text.ends_with('.');
  return !is_name && !seconds_of(value);
}

// Turns that end in a question are a request, and judging only its history would miss the reply.
void refuse_an_unknown_reply(Json row, std::string_view turns_field, std::string_view layout) {
  constexpr std::string_view kOfRequests[] = {
      "id",       "model",   "system", "system_prompt", "prompt",      "title",           "source",
      "category", "error",   "tools",  "functions",     "tool_choice", "response_format", "stop",
      "metadata", "headers", "url",    "label"};
  for (const auto& [name, value] : row.members()) {
    if (name == turns_field || std::ranges::count(kOfRequests, name) > 0 ||
        !may_hold_a_reply(value))
      continue;
    throw UnknownRow(
        fmt::format("the {} end with no answer, which may be in {:.64}; point --text-field at the "
                    "answer, or pass "
                    "--layout {} to judge only the earlier turns",
                    turns_field, name, layout));
  }
}

bool read_conversation(Json row, Answers& answers, std::string_view layout) {
  std::string_view field;
  for (const std::string_view name : {"conversation", "conversations", "messages"})
    if (row[name].given()) field = name;
  const Json turns = row.is_array() ? row : answers.opened(row[field]);
  if (!is_turn(turns.item(0)) || turns.item(0).has("from") != (layout == "sharegpt")) return false;
  const Json last = turns.items().back();
  if (role_of(last) != "assistant" && !answers.is_forced && !has_error(row))
    refuse_an_unknown_reply(row, field, layout);
  add_conversation(row, turns, answers, finish_reason_of(row).empty() ? Json() : row);
  if (has_error(row)) answers.failed.emplace_back();
  return true;
}

// A cell holds the words themselves, unless it holds messages.
Json words_or_turns(Json cell, Answers& answers) {
  const Json opened = answers.opened(cell);
  return is_turn(opened) || is_turn(opened.item(0)) ? opened : cell;
}

bool add_completion(const wire::Question& question, Json row, Json output, Answers& answers) {
  if (has_error(row)) {
    answers.failed.emplace_back();
  } else if (output.is_string()) {
    add_plain_output(question, output.text(), {.reply = row}, answers);
  } else {
    return add_output(question, output, {}, answers);
  }
  return true;
}

// Anthropic's hh-rlhf has the whole dialogue in each side.
void add_dialogue(std::string_view dialogue, Origin origin, Answers& answers) {
  constexpr std::string_view kSpeaker = "\n\nAssistant:";
  const std::size_t at = dialogue.rfind(kSpeaker);
  wire::Question& question = question_of({}, answers);
  question.prompts.front() = dialogue.substr(0, at);
  dialogue.remove_prefix(at + kSpeaker.size());
  add_plain_output(question, dialogue.substr(dialogue.starts_with(' ') ? 1 : 0), std::move(origin),
                   answers);
}

}  // namespace

void add_record(Json row, std::string_view text, Answers& answers) {
  const std::optional<std::size_t> tokens = records::count_of(row["tokens"]);
  records::Record& record = answers.records.emplace_back(
      records::Record{.place = {},
                      .text = text,
                      .prompt = row["prompt"].text(),
                      .ending = {tokens, ending_of_record(row)},
                      .channel = records::channel_named(row["channel"].text()),
                      .answer_tokens = tokens,
                      .provenance = {.request = row["prompt"], .settings = row}});
  if (const wire::Complaint complaint = wire::complaint_in(row);
      complaint != wire::Complaint::kNone)
    record.findings = {name_in(wire::kComplaintNames, complaint), text.size()};
}

bool read_record(Json row, Answers& answers) {
  // In the Responses API, "text" is a setting, which a table turns into a string.
  const Json text = row["text"];
  if (!text.is_string() || !text.given() || row["object"].text() == "response") return false;
  add_record(row, text.text(), answers);
  return true;
}

bool read_chat(Json row, Answers& answers) {
  if (read_conversation(row, answers, "chat")) return true;
  // A table of messages has one a row. Rows are read apart, so an answer then has no prompt.
  if (!is_turn(row)) return false;
  const Json parts = row["content"].is_string() ? answers.opened(row["content"]) : Json();
  if (parts.item(0)["type"].present() || (parts.is_array() && row.has("stop_reason")))
    return false;  // In a cell.
  add_output(question_of({}, answers), row, {}, answers);
  return true;
}

bool read_sharegpt(Json row, Answers& answers) {
  return read_conversation(row, answers, "sharegpt");
}

bool read_alpaca(Json row, Answers& answers) {
  if (!row["instruction"].is_string()) return false;
  const Json output = row[row.has("output") ? "output" : "response"];
  if (!output.is_string()) return false;
  const Json input = first_of(row, {"input", "context"});
  const Json prompt = input.is_string() ? answers.parsed(records::json_string(fmt::format(
                                              "{}\n\n{}", row["instruction"].text(), input.text())))
                                        : row["instruction"];
  const wire::Question& question = question_of(prompt, answers);
  answers.asked.system = row["system"];
  return add_completion(question, row, output, answers);
}

bool read_completion(Json row, Answers& answers) {
  if (!row.has("prompt")) return false;
  for (const std::string_view name : {"completion", "response", "output"}) {
    if (!row[name].present()) continue;
    const wire::Question& question =
        question_of(words_or_turns(row["prompt"], answers), answers, row);
    return add_completion(question, row, words_or_turns(row[name], answers), answers);
  }
  return false;
}

bool read_preference(Json row, Answers& answers) {
  if (!row.has("chosen") || !row.has("rejected")) return false;
  const std::array sides = {words_or_turns(row["chosen"], answers),
                            words_or_turns(row["rejected"], answers)};
  if (!std::ranges::all_of(sides, [](Json side) {
        return side.is_string() || is_turn(side) || is_turn(side.item(0));
      }))
    return false;
  const Json prompt = words_or_turns(
      first_of(row, {"prompt", "question", "instruction", "input", "conversations", "messages"}),
      answers);
  for (std::size_t turn = 0; const Json side : sides) {
    const Origin origin{.turn = turn++};
    std::vector<Json> history = side.items();
    while (!history.empty() && role_of(history.back()) == "assistant") history.pop_back();
    wire::Question& question = question_of(history.empty() ? prompt : Json(), answers);
    for (const Json earlier : history) add_to_prompt(earlier, question);
    if (!history.empty()) answers.asked = {side, history.size()};
    if (side.text().starts_with("\n\nHuman:") &&
        side.text().find("\n\nAssistant:") != std::string_view::npos) {
      add_dialogue(side.text(), origin, answers);
    } else if (side.is_string()) {
      add_plain_output(question, side.text(), origin, answers);
    } else {
      add_output(question, side, origin, answers);
    }
  }
  return true;
}

}  // namespace cled::logs

// The transcripts of coding agents, and the exports of chat products.
#include <algorithm>
#include <span>
#include <unordered_map>

#include "logs/layouts/readers.h"

namespace cled::logs {
namespace {

// A reply is split over rows, each of which may repeat the whole reply's count of tokens.
void add_part(Json turn, Origin origin, Answers& answers) {
  wire::Event event;
  read_turn(turn, event);
  answers.add(question_of({}, answers), std::move(event), origin, true);
}

// The app shows what stands from U+E200 to U+E201 as a citation, and hides U+E202 to U+E206.
std::string as_shown(std::string_view text) {
  constexpr std::string_view kLead = "\xEE\x88";
  std::string shown;
  for (std::size_t at = 0;
       (at = text.find(kLead)) != std::string_view::npos && at + 3 <= text.size();) {
    const std::size_t end = text[at + 2] == '\x80' ? text.find("\xEE\x88\x81", at) : at;
    if (end == std::string_view::npos || text[at + 2] > '\x86') break;
    shown += text.substr(0, at);
    text.remove_prefix(end + 3);
  }
  return shown.append(text);
}

// Claude's export has this in the place of a call or an artifact.
std::string without_placeholders(std::string_view text) {
  constexpr std::string_view kPlaceholder =
      "```\nThis block is not supported on your current device yet.\n```";
  std::string words;
  for (std::size_t at = 0; (at = text.find(kPlaceholder)) != std::string_view::npos;) {
    words += text.substr(0, at);
    text.remove_prefix(
        std::min(text.size(), text.find_first_not_of('\n', at + kPlaceholder.size())));
  }
  words += text;
  return words.find_first_not_of('\n') == std::string::npos ? "" : words;
}

void read_chatgpt_message(Json message, Json before, Origin& origin, Answers& answers) {
  const Json content = message["content"];
  const Json metadata = message["metadata"];
  const std::string_view type = content["content_type"].text();
  const std::string_view finish = metadata["finish_details"]["type"].text();
  const bool calls = message["recipient"].given() && message["recipient"].text() != "all";
  wire::Event event;
  std::string words = type == "code" ? std::string(content["text"].text()) : "";
  for (const Json part : content["parts"].items())
    words += part.is_string() ? part.text() : part["text"].text();
  for (const Json thought : content["thoughts"].items()) {
    event.add(wire::Part::kReasoning, thought["content"].text());
    event.end_paragraph(wire::Part::kReasoning);
  }
  if (calls) {
    event.calls.push_back({.arguments = std::move(words), .freeform = true});
  } else {
    event.add(wire::Part::kContent, as_shown(words));
  }
  const bool is_cut = finish == "interrupted" || message["status"].text() == "in_progress";
  event.choice().finish_reason = is_cut ? "length" : finish;
  // The app keeps empty messages for what it has yet to show, or shows in another way.
  const bool may_be_empty = type != "text" || finish != "stop" || message["end_turn"].is(false) ||
                            metadata["is_visually_hidden_from_conversation"].is(true);
  if (event.words.empty() && event.calls.empty() && may_be_empty) return;

  const std::string_view speaker = before["author"]["role"].text();
  const Json asked = before["content"]["parts"].item(0);
  wire::Question& question =
      question_of(speaker == "user" && asked.is_string() ? asked : Json(), answers);
  question.answers_a_tool = speaker == "tool";
  origin.model = metadata["model_slug"].text();
  origin.time = message["create_time"];
  answers.add(question, std::move(event), origin);
}

}  // namespace

bool read_claude_code(Json row, Answers& answers) {
  const std::string_view type = row["type"].text();
  const bool is_of_a_session = first_of(row, {"sessionId", "leafUuid", "agentId"}).present() ||
                               (row.has("session_id") && row.has("uuid")) ||
                               type.starts_with("file-history");
  // Other people's logs name their sessions too.
  if (type.empty() || !is_of_a_session || row.has("role") || row.has("response") ||
      row.has("messages"))
    return false;
  if (type != "assistant") return true;
  const Json message = answers.opened(row["message"]);
  if (!is_turn(message)) return false;
  if (row["isApiErrorMessage"].is(true)) {
    answers.failed.emplace_back();
  } else if (message["model"].text() != "<synthetic>") {
    add_part(message, {.id = records::id_of(message["id"]), .model = message["model"].text()},
             answers);
  }
  return true;
}

bool read_codex(Json row, Answers& answers) {
  // Early versions wrote the items bare.
  if (is_response_item(row)) {
    add_part(row, {}, answers);
    return true;
  }
  if (row["record_type"].text() == "state" || row["type"].text().ends_with("_call_output") ||
      (row.has("instructions") && row.has("timestamp") && row.size() <= 4))
    return true;
  const Json payload = answers.opened(row["payload"]);
  const std::string_view type = row["type"].text();
  if (!payload.is_object() || !row.has("timestamp") ||
      (type != "compacted" && type.find('_') == std::string_view::npos))
    return false;
  // The events tell of the same items again.
  if (type == "response_item" && role_of(payload) == "assistant") add_part(payload, {}, answers);
  return true;
}

bool read_chatgpt_export(Json row, Answers& answers) {
  if (!row["mapping"].is_object() || !(row.has("current_node") || row.has("title"))) return false;
  // The messages form a tree, in which an answer that was asked for again is a branch.
  const auto nodes = row["mapping"].members();
  const std::unordered_map<std::string_view, Json> by_id(nodes.begin(), nodes.end());
  Origin origin{records::id_of(row["conversation_id"])};
  for (const auto& [id, node] : nodes) {
    if (node["message"]["author"]["role"].text() != "assistant") continue;
    const auto parent = by_id.find(node["parent"].text());
    read_chatgpt_message(node["message"],
                         parent != by_id.end() ? parent->second["message"] : Json(), origin,
                         answers);
  }
  return true;
}

bool read_claude_export(Json row, Answers& answers) {
  const Json turns = answers.opened(row["chat_messages"]);
  if (!turns.is_array()) return false;
  const std::size_t first = answers.records.size();
  add_conversation(row, turns, answers);
  answers.marks.clear();
  for (records::Record& record : std::span(answers.records).subspan(first)) {
    record.id = records::id_of(row["uuid"]);
    record.text = answers.keep(without_placeholders(record.text));
  }
  std::erase_if(answers.records, [](const records::Record& one) {
    return one.text.empty() && one.findings && one.findings->fault.empty();
  });
  return true;
}

}  // namespace cled::logs

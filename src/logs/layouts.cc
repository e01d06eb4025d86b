#include "logs/layouts.h"

namespace cled::logs {
namespace {

// Each gives the layout's name, or nothing and adds nothing.
using ReadLayout = std::string_view (*)(Json row, Answers& answers);

std::string_view name_of_replies(Json reply) {
  const wire::Format* format = format_of(reply);
  if (format == nullptr) return {};
  return format == &wire::kMessages     ? "Anthropic replies"
         : format == &wire::kOllamaChat ? "Ollama replies"
                                        : "OpenAI replies";
}

// StandardLoggingPayload, or a row of the table of spend logs.
std::string_view read_litellm(Json row, Answers& answers) {
  constexpr std::string_view kName = "LiteLLM logs";
  if (!row["call_type"].is_string() || !(row.has("response") || row.has("startTime"))) return {};
  if (row["status"].text() == "failure" || row["error_str"].given()) {
    ++answers.failed;
    return kName;
  }
  const Json messages = answers.opened(row["messages"]);
  const bool has_messages =
      messages.size() > 0 || messages.item(0).present() || !messages.text().empty();
  const wire::Question& question =
      question_of(has_messages ? messages : answers.opened(row["proxy_server_request"]), answers,
                  answers.opened(row["model_parameters"]));
  const Origin origin{records::id_of(first_of(row, {"id", "request_id"})), row["model"].text(),
                      first_of(row, {"api_base", "model_id"}).text(), row["startTime"]};
  const Json reply = answers.opened(row["response"]);
  // Embeddings, pictures and the like have replies of other shapes.
  if (!add_output(question, reply, origin, answers) && !reply.text().empty())
    add_plain_output(question, reply.text(), origin, answers);
  return kName;
}

// The API writes its names as startTime, and the exports to blob storage as start_time.
std::string_view read_langfuse(Json row, Answers& answers) {
  constexpr std::string_view kName = "Langfuse observations";
  const std::string_view type = row["type"].text();
  const bool generates = type == "GENERATION";
  if (type.empty() ||
      type.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ") != std::string_view::npos)
    return {};
  const Json time = first_of(row, {"startTime", "start_time"});
  if (!time.present() && !(generates && row.has("output"))) return {};
  if (!generates) return kName;
  if (row["level"].text() == "ERROR") {
    ++answers.failed;
    return kName;
  }
  const Json details = answers.opened(first_of(row, {"usageDetails", "usage_details", "usage"}));
  wire::Usage usage{.answer = first_of(details, {"output", "completion_tokens"}).count()};
  if (usage.answer == 0U) usage.answer.reset();  // That is its word for unknown.
  for (const auto& [name, count] : details.members())
    if (name.find("reasoning") != std::string_view::npos) usage.reasoning = count.count();
  usage.reasoning =
      std::max(usage.reasoning, details["completion_tokens_details"]["reasoning_tokens"].count());
  const Json input = answers.opened(row["input"]);
  const wire::Question& question = question_of(
      input, answers, answers.opened(first_of(row, {"modelParameters", "model_parameters"})));
  const Origin origin{records::id_of(row["id"]),
                      first_of(row, {"model", "providedModelName", "provided_model_name"}).text(),
                      {},
                      time};
  const Json output = row["output"];
  // Any other JSON is the model's own.
  if (output.present() && !add_output(question, answers.opened(output), origin, answers, usage))
    add_plain_output(question, output.is_string() ? std::string(output.text()) : output.as_json(),
                     origin, answers, usage);
  return kName;
}

std::string_view read_anthropic_batch(Json row, Answers& answers) {
  if (!row.has("custom_id")) return {};
  const Json result = answers.opened(row["result"]);
  if (!result["type"].is_string()) return {};
  if (!add_output(question_of({}, answers), result["message"], {records::id_of(row["custom_id"])},
                  answers))
    ++answers.failed;
  return "Anthropic batch results";
}

// A reply beside its request, as in OpenAI's batches and in most logs that people write themselves.
std::string_view read_exchange(Json row, Answers& answers) {
  const auto body_of = [&answers](Json message) {
    return message["body"].given() ? answers.opened(message["body"]) : message;
  };
  const bool is_batch = row.has("custom_id") && (row.has("response") || row.has("error"));
  if (!is_batch && !row.has("response")) return {};
  const Json response = answers.opened(row["response"]);
  const Json reply = body_of(response);
  const Json request =
      body_of(answers.opened(first_of(row, {"request", "body", "messages", "prompt"})));
  const bool has_turns = is_turn(request.item(0)) || request["messages"].is_array();
  const std::string_view name = is_batch                      ? "OpenAI batch results"
                                : format_of(reply) != nullptr ? name_of_replies(reply)
                                : has_turns                   ? "requests with their replies"
                                                              : "";
  if (name.empty()) return {};
  if (has_error(row) || has_error(response) || has_error(reply)) {
    ++answers.failed;
    return name;
  }
  const wire::Question& question = question_of(request, answers, row);
  Origin origin{.id = records::id_of(row["custom_id"]), .time = time_of_row(row)};
  if (!reply["model"].given()) origin.model = request["model"].text();
  if (add_output(question, reply, origin, answers) || is_batch) return name;
  if (!row["response"].is_string()) return {};
  add_plain_output(question, row["response"].text(), origin, answers);
  return name;
}

std::string_view read_reply(Json row, Answers& answers) {
  const std::string_view name = name_of_replies(row);
  if (!name.empty())
    add_output(question_of(first_of(row, {"request", "messages"}), answers), row, {}, answers);
  return name;
}

std::string_view read_conversation(Json row, Answers& answers) {
  const Json turns =
      row.is_array() ? row
                     : answers.opened(first_of(row, {"messages", "conversations", "conversation"}));
  if (!is_turn(turns.item(0))) return {};
  add_conversation(row, turns, answers);
  if (has_error(row)) ++answers.failed;
  return turns.item(0)["from"].present() ? "ShareGPT conversations" : "chat messages";
}

// A table of messages has one a row. Rows are read apart, so an answer then has no prompt.
std::string_view read_message(Json row, Answers& answers) {
  if (!is_turn(row)) return {};
  const Json parts = row["content"].is_string() ? answers.opened(row["content"]) : Json();
  if (parts.item(0)["type"].present() || (parts.is_array() && row.has("stop_reason")))
    return {};  // In a cell.
  add_output(question_of({}, answers), row, {}, answers);
  return "chat messages";
}

std::string_view read_telemetry(Json row, Answers& answers) {
  return read_spans(row, answers) ? "OpenTelemetry spans" : "";
}

std::string_view read_any(Json row, Answers& answers);

// What an API gives when it is asked for a list.
std::string_view read_page(Json row, Answers& answers) {
  std::string_view name;
  for (const Json item : row["data"].items())
    if (const std::string_view own = read_any(item, answers); !own.empty()) name = own;
  return name;
}

std::string_view read_any(Json row, Answers& answers) {
  for (const ReadLayout read :
       {read_litellm, read_langfuse, read_reply, read_anthropic_batch, read_exchange,
        read_conversation, read_message, read_telemetry, read_page}) {
    if (const std::string_view name = read(row, answers); !name.empty()) return name;
  }
  return {};
}

// A table has only strings. This is the row as it was before it went into one, if that differs.
Json before_the_table(Json row, Answers& answers) {
  std::string json;
  bool differs = false;
  for (const auto& [name, cell] : row.members()) {
    if (!cell.is_string()) return {};
    const bool holds_json = !answers.opened(cell).is_string();
    differs |= holds_json;
    json += (json.empty() ? '{' : ',') + records::json_string(name) + ':';
    json += holds_json                                          ? std::string(cell.text())
            : name == "done" && records::truth_of(cell) == true ? "true"
                                                                : cell.as_json();
  }
  return differs ? answers.parsed(json + '}') : Json();
}

}  // namespace

std::string_view read_log_row(Json row, Answers& answers) {
  const std::string_view name = read_any(row, answers);
  return name.empty() ? read_any(before_the_table(row, answers), answers) : name;
}

bool has_known_layout(Json row) {
  Answers ignored;
  return row["text"].is_string() || !read_log_row(row, ignored).empty();
}

}  // namespace cled::logs

// What LiteLLM and Langfuse keep of the requests that pass them.
#include <algorithm>

#include "logs/layouts/readers.h"

namespace cled::logs {
namespace {

// The API writes its names as startTime, and the exports to blob storage as start_time.
bool read_observation(Json row, Answers& answers) {
  const std::string_view type = row["type"].text();
  const bool generates = type == "GENERATION";
  if (type.empty() ||
      type.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ") != std::string_view::npos)
    return false;
  const Json time = first_of(row, {"startTime", "start_time"});
  if (!time.present() && !(generates && row.has("output"))) return false;
  // Vercel's SDK wraps each call of a model in a generation with the same output.
  const std::string_view name = row["name"].text();
  const bool wraps = name.ends_with("ai.generateText") || name.ends_with("ai.streamText") ||
                     name.ends_with("ai.generateObject") || name.ends_with("ai.streamObject");
  if (!generates || wraps) return true;
  if (row["level"].text() == "ERROR") {
    answers.failed.emplace_back();
    return true;
  }
  const Json details = answers.opened(first_of(row, {"usageDetails", "usage_details", "usage"}));
  wire::Usage usage{.answer = first_of(details, {"output", "completion_tokens"}).count()};
  if (usage.answer == 0U) usage.answer.reset();  // That is its word for unknown.
  for (const auto& [key, count] : details.members())
    if (key.find("reasoning") != std::string_view::npos) usage.reasoning = count.count();
  usage.reasoning =
      std::max(usage.reasoning, details["completion_tokens_details"]["reasoning_tokens"].count());
  const Json input = answers.opened(row["input"]);
  const wire::Question& question = question_of(
      input, answers, answers.opened(first_of(row, {"modelParameters", "model_parameters"})));
  const Origin origin{records::id_of(row["id"]),
                      first_of(row, {"model", "providedModelName", "provided_model_name"}).text(),
                      {},
                      time};
  const std::size_t first = answers.records.size();
  add_any_output(question, row["output"], origin, answers, usage);
  if (!usage.reasoning) answers.distrust_tokens_from(first);
  return true;
}

}  // namespace

// StandardLoggingPayload, or a row of the table of spend logs.
bool read_litellm(Json row, Answers& answers) {
  if (!row["call_type"].is_string() || !(row.has("response") || row.has("startTime"))) return false;
  if (row["status"].text() == "failure" || row["error_str"].given()) {
    // With no address, its model_id would be a replica that only ever fails.
    answers.failed.push_back(row["api_base"].text());
    return true;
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
  return true;
}

bool read_langfuse(Json row, Answers& answers) {
  if (read_observation(row, answers)) return true;
  // A trace that was downloaded lists them twice, and the inner list may lack their words.
  const Json observations =
      row.has("observations") ? row["observations"] : row["trace"]["observations"];
  bool is_trace = false;
  for (const Json one : observations.items()) is_trace |= read_observation(one, answers);
  return is_trace;
}

}  // namespace cled::logs

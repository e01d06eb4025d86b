// Replies as the APIs give them: alone, beside their requests, or in batches.
#include "logs/batch_requests.h"
#include "logs/layouts/readers.h"

namespace cled::logs {
namespace {

Json body_of(Json message, Answers& answers) {
  message = answers.opened(message);
  return message["body"].given() ? answers.opened(message["body"]) : message;
}

Json request_in(Json row, Answers& answers) {
  const Json request = first_of(row, {"request", "body", "messages"});
  return request.present() ? body_of(request, answers) : first_of(row, {"prompt"});
}

// True if the request failed. An error that blames the model is a flagged answer, as in the proxy.
bool add_failure(Json row, Json request, Origin origin, Answers& answers) {
  const Json response = answers.opened(row["response"]);
  for (const Json holder : {body_of(response, answers), response, row}) {
    if (!has_error(holder)) continue;
    wire::Event event;
    event.failure = wire::failure_in(holder);
    if (wire::complaint_of(event.failure) == wire::Complaint::kNone) {
      answers.failed.emplace_back();
    } else {
      answers.add(question_of(request, answers), std::move(event), origin);
    }
    return true;
  }
  return false;
}

// False if the row's response is no reply.
bool add_exchange(Json row, Json request, Answers& answers) {
  const Json reply = body_of(row["response"], answers);
  Origin origin{.id = records::id_of(row["custom_id"]), .time = time_of_row(row), .reply = row};
  if (!reply["model"].given()) origin.model = request["model"].text();
  return add_failure(row, request, origin, answers) ||
         add_output(question_of(request, answers, row, reply), reply, origin, answers);
}

template <typename IsOwn>
bool read_reply(Json row, Answers& answers, IsOwn is_own) {
  if (is_own(row))
    return add_output(question_of(first_of(row, {"request", "messages"}), answers, {}, row), row,
                      {}, answers);
  return is_own(body_of(row["response"], answers)) &&
         add_exchange(row, request_in(row, answers), answers);
}

auto is_in(const wire::Format& format) {
  return [&format](Json reply) { return format_of(reply) == &format; };
}

// The request that another file has under the row's id.
Json batch_request_of(Json row, Answers& answers) {
  if (const Json own = request_in(row, answers); own.present() || answers.batch_requests == nullptr)
    return own;
  return first_of(answers.parsed(answers.batch_requests->find(row["custom_id"].scalar())),
                  {"body", "params"});
}

// InvokeModel passes on each model's own API, and logs a stream as the list of its pieces.
void read_invoked(Json body, wire::Event& event) {
  if ((body.has("type") && !body.has("completion")) || body.has("choices"))
    return (body.has("choices") ? wire::kChat : wire::kMessages).read_event(body, event);
  const Json listed = first_of(body, {"results", "outputs", "generations"}).item(0);
  const Json delta = body["contentBlockDelta"]["delta"];
  const Json one = listed.present() ? listed : delta.present() ? delta : body;
  for (const std::string_view name : {"generation", "completion", "outputText", "text"}) {
    if (!one[name].is_string()) continue;
    event.choice();
    event.add(wire::Part::kContent, one[name].text());
  }
  event.add(wire::Part::kReasoning, delta["reasoningContent"]["text"].text());
  if (delta.has("toolUse"))
    event.calls.push_back(
        {.index = body["contentBlockDelta"]["contentBlockIndex"].count().value_or(0),
         .arguments = as_text(delta["toolUse"]["input"])});
  std::string reason = one["completionReason"].text() == "LENGTH"
                           ? "length"
                           : finish_reason_of(body.has("messageStop") ? body["messageStop"] : one);
  if (!reason.empty()) event.choice().finish_reason = std::move(reason);
}

}  // namespace

bool read_openai_reply(Json row, Answers& answers) {
  return read_reply(row, answers, [](Json reply) {
    const wire::Format* format = format_of(reply);
    return format == &wire::kChat || format == &wire::kResponses;
  });
}

bool read_anthropic_reply(Json row, Answers& answers) {
  return read_reply(row, answers, is_in(wire::kMessages));
}

bool read_ollama_reply(Json row, Answers& answers) {
  if (read_reply(row, answers, is_in(wire::kOllamaChat))) return true;
  // One that was asked for whole, and is not done, is no piece of a stream.
  const Json request = row["request"];
  if (!row["response"]["done"].is(false) || !request["stream"].is(false)) return false;
  wire::Event event;
  wire::kOllamaChat.read_whole(row["response"], event);
  Origin origin{.model = request["model"].text()};
  answers.add(answers.keep(wire::kOllamaChat.read_request(request)), std::move(event), origin);
  return true;
}

bool read_llama_reply(Json row, Answers& answers) {
  return read_reply(row, answers, is_in(wire::kLlamaCompletion));
}

bool read_gemini_reply(Json row, Answers& answers) {
  const Json candidate = row["candidates"].item(0);
  if (candidate["content"].is_object() && finish_reason_of(candidate).empty() && !answers.is_forced)
    throw UnknownRow(
        "it has no finishReason, like a piece of a stream; log whole replies, or pass --layout "
        "gemini to judge each piece");
  return read_reply(row, answers, is_gemini_reply);
}

// As in most logs that people write themselves.
bool read_exchange(Json row, Answers& answers) {
  if (!row.has("response")) return false;
  const Json request = request_in(row, answers);
  const bool has_a_body = row["request"].given() && format_of_request(request) != nullptr;
  if (!is_turn(request.item(0)) && !request["messages"].is_array() && !has_a_body) return false;
  if (add_exchange(row, request, answers)) return true;
  if (!row["response"].is_string()) return false;
  add_plain_output(question_of(request, answers, row), row["response"].text(),
                   {.model = request["model"].text(), .reply = row}, answers);
  return true;
}

bool read_openai_batch(Json row, Answers& answers) {
  if (!row.has("custom_id")) return false;
  if (is_batch_request(row)) return true;
  if (!row.has("response") && !row.has("error")) return false;
  // Embeddings have replies of another shape.
  return add_exchange(row, batch_request_of(row, answers), answers) ||
         answers.opened(row["response"]).is_object();
}

bool read_anthropic_batch(Json row, Answers& answers) {
  if (!row.has("custom_id")) return false;
  const Json result = answers.opened(row["result"]);
  if (!result["type"].is_string()) return false;
  const Json reply = result["message"];
  if (!add_output(question_of(batch_request_of(row, answers), answers, {}, reply), reply,
                  {records::id_of(row["custom_id"])}, answers))
    answers.failed.emplace_back();
  return true;
}

bool read_bedrock(Json row, Answers& answers) {
  if (row["schemaType"].text() != "ModelInvocationLog") return false;
  if (row["errorCode"].given()) {
    answers.failed.emplace_back();
    return true;
  }
  const Json request = answers.opened(row["input"])["inputBodyJson"];
  const Json output = answers.opened(row["output"]);
  const Json body = output["outputBodyJson"];
  wire::Question& question = question_of(request, answers, {}, body);
  if (const auto limit = request["inferenceConfig"]["maxTokens"].count())
    question.max_tokens = limit;
  for (const Json turn : request["messages"].items())
    question.answers_a_tool |= turn["content"].item(0).has("toolResult");
  Origin origin{records::id_of(row["requestId"]), row["modelId"].text(),
                row["inferenceRegion"].text(), row["timestamp"]};
  wire::Event event;
  if (!body.present() && output.has("outputBodyS3Path"))
    throw Error("its answer is kept in S3, as long ones are; fetch that file, and check it too");
  if (body.is_array() || !read_output(body, event))
    for (const Json piece : body.is_array() ? body.items() : std::vector{body})
      read_invoked(piece, event);
  answers.add(question, std::move(event), origin);
  return true;
}

}  // namespace cled::logs

// The conventions of OpenTelemetry and OpenInference for generative AI, in any exporter's form.
#include <fmt/core.h>

#include <algorithm>

#include "logs/layouts/attributes.h"
#include "logs/layouts/readers.h"
#include "records/line_reader.h"

namespace cled::logs {
namespace {

// Instrumentations that have no messages number each part of one.
struct Numbering {
  const char* prompt;
  const char* output;
  const char* message;  // Between a message's number and its fields.
  const char* call;     // The same of a call.
};
constexpr Numbering kOpenLlmetry = {"gen_ai.prompt", "gen_ai.completion", "", ""};
constexpr Numbering kOpenInference = {"llm.input_messages", "llm.output_messages", "message.",
                                      "tool_call.function."};

bool read_numbered(const Attributes& attributes, const Numbering& names, wire::Question& question,
                   wire::Event& event) {
  const auto for_each = [&attributes](const std::string& list, const char* field, auto visit) {
    for (std::size_t i = 0; attributes.has_prefix(fmt::format("{}.{}.", list, i)); ++i)
      visit(fmt::format("{}.{}.{}", list, i, field), i);
  };
  for_each(names.prompt, names.message, [&](const std::string& turn, std::size_t) {
    question.add_turn(
        attributes[turn + "role"].text(),
        attributes.first_of({turn + "content", turn + "contents.0.message_content.text"}));
  });
  for_each(names.output, names.message, [&](const std::string& turn, std::size_t choice) {
    // OpenInference leaves out an empty content, and others any that the user has not asked for.
    const bool is_logged = attributes[turn + "content"].present() || &names == &kOpenInference ||
                           attributes.has_prefix(turn + "tool_calls") ||
                           attributes.has_prefix(turn + "function_call");
    if (!is_logged) return;
    event.choice(choice).finish_reason = attributes[turn + "finish_reason"].text();
    event.add(wire::Part::kContent, attributes[turn + "content"].text(), choice);
    if (const Json lone = attributes.first_of(
            {turn + "function_call.arguments", turn + "function_call_arguments_json"});
        lone.present())
      event.calls.push_back({.choice = choice, .arguments = as_text(lone), .whole = true});
    for_each(turn + "contents", "message_content.", [&](const std::string& part, std::size_t) {
      const bool reasons = attributes[part + "type"].text() == "reasoning";
      event.add(reasons ? wire::Part::kReasoning : wire::Part::kContent,
                attributes[part + "text"].text(), choice);
      event.choice(choice).has_other |= !attributes[part + "text"].is_string();
    });
    for_each(turn + "tool_calls", names.call, [&](const std::string& call, std::size_t) {
      event.calls.push_back({.choice = choice,
                             .arguments = as_text(attributes.first_of(
                                 {call + "arguments", call + "function.arguments"})),
                             .whole = true});
    });
  });
  return !event.choices.empty();
}

// An event of a span, or a record of a log, whose `body` is a choice.
void read_choice_event(Json body, const Attributes& attributes, wire::Event& event,
                       Answers& answers) {
  const Json own = answers.opened(attributes["gen_ai.event.content"]);
  if (own.present()) body = own;
  const Json message =
      answers.opened(body["message"].present() ? body["message"] : attributes["message"]);
  const std::size_t choice = records::count_of(body["index"]).value_or(0);
  // Its words are left out unless the user asks for them.
  if (message.is_string()) {
    event.add(wire::Part::kContent, message.text(), choice);
  } else if (message.is_array()) {
    read_parts(message, event, choice);
  } else if (message["content"].present() || message["tool_calls"].present()) {
    read_turn(message, event, choice);
  } else {
    return;
  }
  event.choice(choice).finish_reason =
      body.has("finish_reason") ? finish_reason_of(body) : attributes["finish_reason"].scalar();
}

// A client's span names the server that it called, and a server's resource names itself.
std::string_view replica_of(Json span, const Attributes& attributes, const Attributes& resource,
                            Answers& answers) {
  if (span["kind"].count() == 2U || span["kind"].text().ends_with("SERVER") ||
      attributes["span.kind"].text() == "server") {
    const Json own = resource.first_of({"k8s.pod.name", "host.name", "service.instance.id"});
    if (own.present()) return own.text();
  }
  const std::string_view address = attributes["server.address"].text();
  const std::string port = attributes["server.port"].scalar();
  return address.empty() || port.empty() ? address
                                         : answers.keep(fmt::format("{}:{}", address, port));
}

// The span of an agent or a chain repeats the output of the model's.
bool calls_a_model(Json span, const Attributes& attributes) {
  const Json kind =
      span["span_kind"].given() ? span["span_kind"] : attributes["openinference.span.kind"];
  if (kind.given()) return kind.text() == "LLM";
  if (attributes.has_prefix("event_loop.cycle_id")) return false;
  const std::string_view operation = attributes["gen_ai.operation.name"].text();
  constexpr std::string_view kOthers[] = {"agent",   "chain", "embed", "execute", "rerank",
                                          "retriev", "step",  "task",  "tool",    "workflow"};
  return std::ranges::none_of(kOthers, [operation](std::string_view word) {
    return operation.find(word) != std::string_view::npos;
  });
}

bool has_failed(Json span, const Attributes& attributes) {
  const Json status = span["status"].is_object() ? first_of(span["status"], {"code", "status_code"})
                                                 : span["status_code"];
  return status.count() == 2U || records::has_extension(status.text(), "error") ||
         attributes["error.type"].given() || attributes["error"].is(true) ||
         attributes["otel.status_code"].text() == "ERROR";
}

// What is left where there are no messages: one value, which is a reply, calls or the words.
void read_value(Json value, wire::Event& event, Answers& answers) {
  if (!value.exists() || read_output(answers.opened(value), event)) return;
  event.choice();
  event.add(wire::Part::kContent, as_text(value));
}

wire::Question& question_in(const Attributes& attributes, Answers& answers) {
  wire::Question& question = answers.keep(wire::Question({}, {}));
  question.max_tokens = records::count_of(attributes["gen_ai.request.max_tokens"]);
  question.may_be_blank = attributes.has_prefix("gen_ai.request.stop_sequences");
  answers.asked = {
      .request = answers.opened(attributes.first_of({"gen_ai.input.messages", "gen_ai.prompt"})),
      .system = answers.opened(attributes["gen_ai.system_instructions"])};
  if (attributes.has_prefix("gen_ai.request.temperature"))
    answers.asked.settings = answers.parsed(
        records::json_object({{"temperature", attributes["gen_ai.request.temperature"].copy()},
                              {"top_p", attributes["gen_ai.request.top_p"].copy()}}));
  for (const Json part : answers.asked.system.items()) question.add_turn("system", part["content"]);
  for (const Json turn : answers.asked.request.items()) add_to_prompt(turn, question);
  return question;
}

void read_span(Json span, const Attributes& resource, Answers& answers) {
  Attributes attributes(answers);
  attributes.add(first_of(span, {"attributes", "tags"}));
  attributes.add_columns(span);
  if (!calls_a_model(span, attributes)) return;
  wire::Event event;
  if (span["eventName"].text() == "gen_ai.choice" ||
      attributes["event.name"].text() == "gen_ai.choice")
    read_choice_event(answers.opened(unwrapped(span["body"], answers)), attributes, event, answers);
  for (const Json one : answers.opened(first_of(span, {"events", "logs"})).items()) {
    const Json listed = first_of(one, {"attributes", "fields"});
    Attributes own(answers);
    own.add(listed);
    const std::string_view name = (one["name"].present() ? one["name"] : own["event"]).text();
    if (name == "gen_ai.choice") read_choice_event({}, own, event, answers);
    if (name.starts_with("gen_ai.client.inference") || name.starts_with("gen_ai.content."))
      attributes.add(listed);
  }
  const bool is_openinference = attributes.has_prefix("llm.output_messages") ||
                                span["span_kind"].given() ||
                                attributes.has_prefix("openinference.");
  if (event.choices.empty() && !attributes.has_prefix("gen_ai.") && !is_openinference) return;
  if (has_failed(span, attributes)) {
    answers.failed.push_back(replica_of(span, attributes, resource, answers));
    return;
  }

  wire::Question& question = question_in(attributes, answers);
  // Only one place counts, since a span may have its answer in several.
  wire::Event numbered;
  wire::Event stated;
  if (read_output(answers.opened(attributes["gen_ai.output.messages"]), stated)) {
    event = std::move(stated);
  } else if (read_numbered(attributes, is_openinference ? kOpenInference : kOpenLlmetry, question,
                           numbered)) {
    event = std::move(numbered);
  } else if (event.choices.empty()) {
    read_value(is_openinference                             ? attributes["output.value"]
               : attributes.has_prefix("gen_ai.completion") ? attributes["gen_ai.completion"]
                                                            : attributes["gen_ai.output"],
               event, answers);
  }
  if (event.choices.empty() && attributes["llm.output_messages"].text().starts_with("[{'"))
    throw Error(
        "its messages are written as Python prints them; save the table as JSON Lines, or give it "
        "to cled.scan");
  if (event.choices.size() == 1 && event.finish_reason().empty()) {
    const Json reason = answers.opened(
        attributes.first_of({"gen_ai.response.finish_reasons", "llm.finish_reason"}));
    event.choice().finish_reason = (reason.is_array() ? reason.item(0) : reason).text();
  }
  event.usage.answer = records::count_of(
      attributes.first_of({"gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens",
                           "llm.token_count.completion"}));
  event.usage.reasoning = records::count_of(attributes.first_of(
      {"gen_ai.usage.reasoning.output_tokens", "llm.token_count.completion_details.reasoning"}));

  const Json id = first_of(span, {"spanId", "spanID", "span_id", "context.span_id"});
  Origin origin{
      records::id_of(id.present() ? id : span["context"]["span_id"]),
      attributes.first_of({"gen_ai.response.model", "gen_ai.request.model", "llm.model_name"})
          .text(),
      replica_of(span, attributes, resource, answers),
      first_of(span,
               {"startTimeUnixNano", "timeUnixNano", "start_time", "startTime", "timestamp"})};
  const bool may_hide_reasoning = !event.usage.reasoning;
  const std::size_t first = answers.records.size();
  answers.add(question, std::move(event), origin);
  if (may_hide_reasoning) answers.distrust_tokens_from(first);
}

bool is_span(Json row) {
  const bool has_id = row["context"]["span_id"].present() ||
                      first_of(row, {"spanId", "spanID", "span_id"}).present();
  return (has_id && first_of(row, {"attributes", "tags"}).present()) ||
         row.has("context.span_id") || row["attributes"]["gen_ai.output.messages"].present();
}

// Exporters group spans by resource, by scope or by trace, in lists of many names.
bool read_group(Json group, const Attributes& around, Answers& answers) {
  Attributes own(answers);
  own.add(group["resource"]["attributes"]);
  const Attributes& resource = group.has("resource") ? own : around;
  bool has_spans = false;
  for (const Json inner : first_of(group, {"resourceSpans", "resourceLogs", "batches", "scopeSpans",
                                           "scopeLogs", "instrumentationLibrarySpans"})
                              .items())
    has_spans |= read_group(inner, resource, answers);
  for (const Json span : first_of(group, {"spans", "logRecords"}).items()) {
    if (!group.has("logRecords") && !is_span(span)) continue;
    Attributes process(answers);
    process.add(group["processes"][span["processID"].text()]["tags"]);
    read_span(span, group.has("processes") ? process : resource, answers);
    has_spans = true;
  }
  return has_spans || first_of(group, {"resourceSpans", "resourceLogs"}).is_array();
}

}  // namespace

bool read_spans(Json row, Answers& answers) {
  Attributes resource(answers);
  if (!is_span(row))
    return read_group(row["trace"].is_object() ? row["trace"] : row, resource, answers);
  resource.add(row["resource"]["attributes"]);
  read_span(row, resource, answers);
  return true;
}

}  // namespace cled::logs

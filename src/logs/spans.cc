// OpenTelemetry's conventions for generative AI.
#include <fmt/core.h>

#include <map>

#include "logs/layouts.h"

namespace cled::logs {
namespace {

// OTLP writes each value as an object whose one member names the type.
std::string plain_json(Json any) {
  std::vector<std::string> parts;
  if (const Json list = any["kvlistValue"]; list.present()) {
    for (const Json pair : list["values"].items())
      parts.push_back(records::json_string(pair["key"].text()) + ':' + plain_json(pair["value"]));
    std::string object = records::json_array(parts);
    object.front() = '{';
    object.back() = '}';
    return object;
  }
  if (const Json array = any["arrayValue"]; array.present()) {
    for (const Json item : array["values"].items()) parts.push_back(plain_json(item));
    return records::json_array(parts);
  }
  if (std::string digits = any["intValue"].scalar(); records::is_json(digits)) return digits;
  for (const char* type : {"stringValue", "boolValue", "doubleValue"})
    if (any[type].present()) return any[type].as_json();
  return "null";
}

// A list of keys and values in OTLP, and an object where an SDK prints them.
class Attributes {
 public:
  explicit Attributes(Answers& answers) : answers_(answers) {}

  void add(Json attributes) {
    attributes = answers_.opened(attributes);
    for (const auto& [key, value] : attributes.members()) values_[key] = {value, false};
    for (const Json pair : attributes.items()) values_[pair["key"].text()] = {pair["value"], true};
  }

  Json operator[](std::string_view key) const {
    const auto found = values_.find(key);
    if (found == values_.end()) return {};
    const auto [value, is_wrapped] = found->second;
    if (!is_wrapped) return value;
    const Json scalar = value[value["intValue"].present() ? "intValue" : "stringValue"];
    return scalar.present() ? scalar : answers_.parsed(plain_json(value));
  }

  [[nodiscard]] Json first_of(std::initializer_list<std::string_view> keys) const {
    for (const std::string_view key : keys)
      if (const Json value = (*this)[key]; value.given()) return value;
    return {};
  }

  [[nodiscard]] bool has_prefix(std::string_view prefix) const {
    const auto found = values_.lower_bound(prefix);
    return found != values_.end() && found->first.starts_with(prefix);
  }

 private:
  Answers& answers_;
  std::map<std::string_view, std::pair<Json, bool>> values_;
};

// Before the conventions had messages, instrumentations numbered each part of one.
void read_numbered(const Attributes& attributes, wire::Question& question, wire::Event& event) {
  const auto for_each = [&attributes](const std::string& list, auto visit) {
    for (std::size_t i = 0; attributes.has_prefix(fmt::format("{}.{}.", list, i)); ++i)
      visit(fmt::format("{}.{}.", list, i), i);
  };
  for_each("gen_ai.prompt", [&](const std::string& turn, std::size_t) {
    question.add_turn(attributes[turn + "role"].text(), attributes[turn + "content"]);
  });
  for_each("gen_ai.completion", [&](const std::string& turn, std::size_t choice) {
    if (!attributes.has_prefix(turn + "content") && !attributes.has_prefix(turn + "tool_calls"))
      return;
    event.choice(choice).finish_reason = attributes[turn + "finish_reason"].text();
    event.add(wire::Part::kContent, attributes[turn + "content"].text(), choice);
    for_each(turn + "tool_calls", [&](const std::string& call, std::size_t) {
      event.calls.push_back(
          {.choice = choice, .arguments = std::string(attributes[call + "arguments"].text())});
    });
  });
}

// A client's span names the server that it called, and a server's resource names itself.
std::string_view replica_of(Json span, const Attributes& attributes, const Attributes& resource,
                            Answers& answers) {
  if (span["kind"].count() == 2U || span["kind"].text().ends_with("SERVER")) {
    const Json own = resource.first_of({"k8s.pod.name", "host.name", "service.instance.id"});
    if (own.present()) return own.text();
  }
  const std::string_view address = attributes["server.address"].text();
  const std::string port = attributes["server.port"].scalar();
  return address.empty() || port.empty() ? address
                                         : answers.keep(fmt::format("{}:{}", address, port));
}

void read_span(Json span, const Attributes& resource, Answers& answers) {
  Attributes attributes(answers);
  attributes.add(span["attributes"]);
  for (const Json event : span["events"].items())
    if (event["name"].text().starts_with("gen_ai.client.inference"))
      attributes.add(event["attributes"]);
  // An agent's span repeats the output of the model's.
  const std::string_view operation = attributes["gen_ai.operation.name"].text();
  if (!attributes.has_prefix("gen_ai.") ||
      (!operation.empty() && operation != "chat" && operation != "text_completion" &&
       operation != "generate_content")) {
    return;
  }
  const Json status = first_of(span["status"], {"code", "status_code"});
  if (status.count() == 2U || status.text().ends_with("ERROR") ||
      attributes["error.type"].given()) {
    ++answers.failed;
    return;
  }

  wire::Question& question = answers.keep(wire::Question({}, {}));
  question.max_tokens = records::count_of(attributes["gen_ai.request.max_tokens"]);
  question.may_be_blank = attributes.has_prefix("gen_ai.request.stop_sequences");
  answers.asked = {.request = answers.opened(attributes["gen_ai.input.messages"]),
                   .system = answers.opened(attributes["gen_ai.system_instructions"])};
  if (attributes.has_prefix("gen_ai.request.temperature"))
    answers.asked.settings = answers.parsed(
        records::json_object({{"temperature", attributes["gen_ai.request.temperature"].copy()},
                              {"top_p", attributes["gen_ai.request.top_p"].copy()}}));
  for (const Json part : answers.asked.system.items()) question.add_turn("system", part["content"]);
  for (const Json turn : answers.asked.request.items()) add_to_prompt(turn, question);
  wire::Event event;
  if (!read_output(answers.opened(attributes["gen_ai.output.messages"]), event))
    read_numbered(attributes, question, event);
  if (event.choices.size() == 1 && event.finish_reason().empty()) {
    event.choice().finish_reason =
        answers.opened(attributes["gen_ai.response.finish_reasons"]).item(0).text();
  }
  event.usage.answer = records::count_of(
      attributes.first_of({"gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens"}));
  event.usage.reasoning = records::count_of(attributes["gen_ai.usage.reasoning.output_tokens"]);

  const Json id = first_of(span, {"spanId", "span_id"});
  Origin origin{records::id_of(id.present() ? id : span["context"]["span_id"]),
                attributes.first_of({"gen_ai.response.model", "gen_ai.request.model"}).text(),
                replica_of(span, attributes, resource, answers),
                first_of(span, {"startTimeUnixNano", "timeUnixNano", "start_time", "startTime"})};
  const bool may_hide_reasoning = !event.usage.reasoning;
  const std::size_t first = answers.records.size();
  answers.add(question, std::move(event), origin);
  // The count includes reasoning that most spans do not mention, which would look like padding.
  for (std::size_t i = first; may_hide_reasoning && i < answers.records.size(); ++i)
    answers.records[i].ending.tokens.reset();
}

}  // namespace

bool read_spans(Json row, Answers& answers) {
  const Json batch = first_of(row, {"resourceSpans", "resourceLogs"});
  const bool is_span =
      row["attributes"].given() &&
      (row["context"]["span_id"].present() || first_of(row, {"spanId", "span_id"}).present() ||
       row["attributes"]["gen_ai.output.messages"].present());
  if (!batch.is_array() && !is_span) return false;
  for (const Json group : is_span ? std::vector{row} : batch.items()) {
    Attributes resource(answers);
    resource.add(group["resource"]["attributes"]);
    if (is_span) read_span(row, resource, answers);
    for (const Json scope : first_of(group, {"scopeSpans", "scopeLogs"}).items())
      for (const Json span : first_of(scope, {"spans", "logRecords"}).items())
        read_span(span, resource, answers);
  }
  return true;
}

}  // namespace cled::logs

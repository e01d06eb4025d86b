// Ollama's own chat and generate.
#include "wire/format.h"

namespace cled::wire {
namespace {

Question read_ollama_request(Json request) {
  Question question(request, request["options"]);
  question.streamed = !request["stream"].is(false);
  question.add_turn("system", request["system"]);
  question.add_turn("user", request["prompt"]);
  question.add_messages(request["messages"]);
  question.prompt_is_partial |=
      !request["images"].items().empty() || !request["context"].items().empty();
  question.may_be_blank |= !request["suffix"].text().empty();
  question.wants_json = request["format"].is_object() || request["format"].text() == "json";
  question.has_grammar = question.wants_json;
  for (const Json tool : request["tools"].items())
    question.add_tool(tool["function"]["name"], tool["function"]["parameters"]);
  // Ollama takes a limit of 0 for none, and a request with no words loads or unloads a model.
  if (question.max_tokens == 0U) question.max_tokens.reset();
  question.wants_no_answer =
      request["_debug_render_only"].is(true) ||
      (request["prompt"].text().empty() && request["messages"].items().empty());
  return question;
}

// Chat's "message", or the line of generate.
Json message_in(Json line) { return line["message"].present() ? line["message"] : line; }

void read_ollama_line(Json line, Event& event) {
  if (!line["done"].present()) return;
  const Json message = message_in(line);
  event.model = line["model"].text();
  event.choice().has_other = line["image"].present() || !message["images"].items().empty();
  event.add(Part::kReasoning, message["thinking"].text());
  event.add(Part::kContent, message[line["message"].present() ? "content" : "response"].text());
  for (const Json call : message["tool_calls"].items()) {
    const Json arguments = call["function"]["arguments"];
    event.calls.push_back(
        {.id = std::string(call["id"].text()),
         .name = std::string(call["function"]["name"].text()),
         .arguments = arguments.is_string() ? std::string(arguments.text()) : arguments.copy(),
         .whole = true});
  }
  if (!line["done"].is(true)) return;
  event.choice().finish_reason = line["done_reason"].text();
  event.usage = {line["prompt_eval_count"].count(), line["eval_count"].count()};
  event.last = true;
}

// A whole reply is like a stream of one line.
void read_whole_ollama(Json body, Event& event) {
  read_ollama_line(body, event);
  if (body["done"].is(false)) event.choice().complaint = Complaint::kUnfinished;
}

std::string ollama_error_body(const Problem& problem) {
  return json_object(
      {{"error", json_string(problem.message)}, {"code", json_string(problem.code)}});
}

class LineWriter final : public Writer {
 public:
  LineWriter(const Question& question, bool is_chat)
      : is_chat_(is_chat), model_(json_string(question.model)) {}

  void follow(std::string_view data) override {
    if (!created_at_.empty()) return;
    read_json(data, [this](Json line) {
      if (line["model"].present()) model_ = line["model"].copy();
      created_at_ = line["created_at"].copy();
    });
  }

  std::string write(const Event& event, Json source) override {
    remainder_.gather(event, false);
    if (event.words.empty() && event.calls.empty() && !event.last) return {};
    return line_of(event, source["done"].present() ? source : Json());
  }

  std::string error(const Problem& problem) override { return ollama_error_body(problem) + '\n'; }

  // Its clients parse every line, a blank one too.
  std::string keep_alive() override { return line_of({}, {}); }

 private:
  [[nodiscard]] std::string line_of(const Event& event, Json line) const {
    const std::string content = json_string(event.text_of(Part::kContent));
    const std::string reasoning = event.text_of(Part::kReasoning);
    const records::JsonMembers beside = {
        {"thinking", reasoning.empty() ? "" : json_string(reasoning)},
        {"tool_calls", message_in(line)["tool_calls"].copy()}};
    records::JsonMembers members = {
        {"model", model_},
        {"created_at", line["created_at"].present() ? line["created_at"].copy() : created_at_},
        {"response", is_chat_ ? "" : content},
        {"done", event.last ? "true" : "false"}};
    records::JsonMembers message = {{"role", R"("assistant")"}, {"content", content}};
    for (const records::JsonMember& member : beside)
      (is_chat_ ? message : members).push_back(member);
    members.push_back({"message", is_chat_ ? json_object(message) : ""});
    if (event.last) {
      members.insert(
          members.end(),
          {{"done_reason", names_a_limit(remainder_.finish_reason) ? R"("length")" : R"("stop")"},
           {"prompt_eval_count", json_count(remainder_.usage.prompt)},
           {"eval_count", json_count(remainder_.usage.answer)}});
    }
    return line.with(members) + '\n';
  }

  bool is_chat_;
  std::string model_;
  std::string created_at_;
  Remainder remainder_;
};

template <bool kIsChat>
std::unique_ptr<Writer> line_writer(const Question& question) {
  return std::make_unique<LineWriter>(question, kIsChat);
}

}  // namespace

const Format kOllamaChat = {"/api/chat",       Framing::kLines,  read_ollama_request,
                            read_whole_ollama, read_ollama_line, ollama_error_body,
                            line_writer<true>};
const Format kOllamaGenerate = {"/api/generate",   Framing::kLines,  read_ollama_request,
                                read_whole_ollama, read_ollama_line, ollama_error_body,
                                line_writer<false>};

}  // namespace cled::wire

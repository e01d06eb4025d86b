// Ollama's own chat and generate.
#include <fmt/core.h>

#include "proxy/wire/format.h"
#include "records/json_fields.h"

namespace cled::proxy {
namespace {

Question read_ollama_request(Json request) {
  Question question(request);
  question.streamed = !request["stream"].is(false);
  question.add_turn("system", request["system"]);
  question.add_turn("user", request["prompt"]);
  question.add_messages(request["messages"]);
  question.prompt_is_partial |=
      !request["images"].items().empty() || !request["context"].items().empty();
  question.may_be_blank |= !request["suffix"].text().empty();
  question.limit_answer(request["options"]["stop"], request["options"]["num_predict"]);
  // Such a request loads or unloads a model.
  question.wants_no_answer =
      request["prompt"].text().empty() && request["messages"].items().empty();
  return question;
}

// A whole reply is like a stream of one line.
void read_ollama_line(Json line, Answer& answer) {
  if (!line["done"].present()) return;
  const Json message = line["message"];
  answer.open_choice(0);
  answer.add({0, Part::kReasoning}, (message.present() ? message : line)["thinking"].text());
  answer.add({}, (message.present() ? message["content"] : line["response"]).text());
  for (const Json call : message["tool_calls"].items()) {
    // Each call comes whole, so any new number will do.
    answer.add({0, Part::kToolCall, answer.texts().size()},
               call["function"]["arguments"].as_json());
  }
  if (line["image"].present() || !message["images"].items().empty()) answer.add_other(0);
  if (!line["done"].is(true)) return;
  answer.finish_choice(0, line["done_reason"].text());
  answer.tokens = line["eval_count"].count();
  answer.conclude();
}

std::string ollama_error_body(const Problem& problem) {
  return fmt::format(R"({{"error":{},"code":"{}"}})", records::json_string(problem.message),
                     problem.code);
}

std::string ollama_error_line(const Problem& problem, std::size_t /*events*/) {
  return ollama_error_body(problem) + '\n';
}

}  // namespace

const Format kOllamaChat = {"/api/chat",      Framing::kLines,  read_ollama_request,
                            read_ollama_line, read_ollama_line, ollama_error_body,
                            ollama_error_line};
const Format kOllamaGenerate = {"/api/generate",  Framing::kLines,  read_ollama_request,
                                read_ollama_line, read_ollama_line, ollama_error_body,
                                ollama_error_line};

}  // namespace cled::proxy

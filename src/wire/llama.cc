// llama.cpp's own completion.
#include "wire/format.h"

namespace cled::wire {
namespace {

Question read_llama_request(Json request) {
  Question question(request, request);
  question.set_prompts(request["prompt"]);
  return question;
}

void read_llama_chunk(Json chunk, Event& event) {
  if (!chunk["content"].is_string()) return;
  Event::Choice& choice = event.choice(chunk["index"].count().value_or(0));
  event.add(Part::kContent, chunk["content"].text(), choice.index);
  event.usage = {chunk["tokens_evaluated"].count(), chunk["tokens_predicted"].count()};
  event.model = chunk["model"].text();
  const bool cut = chunk["stop_type"].text() == "limit" || chunk["stopped_limit"].is(true);
  if (chunk["stop"].is(true)) choice.finish_reason = cut ? "length" : "stop";
}

// Several prompts give a list.
void read_whole_llama(Json body, Event& event) {
  for (const Json one : body.is_array() ? body.items() : std::vector{body})
    read_llama_chunk(one, event);
}

class LlamaWriter final : public Writer {
 public:
  void follow(std::string_view /*data*/) override {}

  std::string write(const Event& event, Json source) override {
    if (event.words.empty() && event.finish_reason().empty()) return {};
    return server_event("", source.with({{"content", json_string(event.text_of(Part::kContent))},
                                         {"tokens_evaluated", json_count(event.usage.prompt)},
                                         {"tokens_predicted", json_count(event.usage.answer)}}));
  }

  std::string error(const Problem& problem) override {
    return server_event("", openai_error_body(problem));
  }
};

std::unique_ptr<Writer> llama_writer(const Question& /*question*/) {
  return std::make_unique<LlamaWriter>();
}

}  // namespace

const Format kLlamaCompletion = {"/completion",    Framing::kEvents, read_llama_request,
                                 read_whole_llama, read_llama_chunk, openai_error_body,
                                 llama_writer};

}  // namespace cled::wire

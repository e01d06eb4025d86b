#pragma once

#include "logs/exchange.h"

// Each is the `read` of a row of the table in layouts.cc.
namespace cled::logs {

// apis.cc
bool read_openai_reply(Json row, Answers& answers);
bool read_anthropic_reply(Json row, Answers& answers);
bool read_ollama_reply(Json row, Answers& answers);
bool read_llama_reply(Json row, Answers& answers);
bool read_gemini_reply(Json row, Answers& answers);
bool read_exchange(Json row, Answers& answers);
bool read_openai_batch(Json row, Answers& answers);
bool read_anthropic_batch(Json row, Answers& answers);
bool read_bedrock(Json row, Answers& answers);

// data_sets.cc
bool read_record(Json row, Answers& answers);
void add_record(Json row, std::string_view text, Answers& answers);
bool read_chat(Json row, Answers& answers);
bool read_sharegpt(Json row, Answers& answers);
bool read_alpaca(Json row, Answers& answers);
bool read_completion(Json row, Answers& answers);
bool read_preference(Json row, Answers& answers);

// evals.cc
bool read_lm_eval(Json row, Answers& answers);
bool read_inspect(Json row, Answers& answers);
bool read_promptfoo(Json row, Answers& answers);

// gateways.cc
bool read_litellm(Json row, Answers& answers);
bool read_langfuse(Json row, Answers& answers);

// assistants.cc
bool read_claude_code(Json row, Answers& answers);
bool read_codex(Json row, Answers& answers);
bool read_chatgpt_export(Json row, Answers& answers);
bool read_claude_export(Json row, Answers& answers);

// spans.cc
bool read_spans(Json row, Answers& answers);

}  // namespace cled::logs

// Writes the streams of OpenAI's chat completions and completions.
#include "wire/writer.h"

namespace cled::wire {
namespace {

std::string string_unless_empty(std::string_view text) {
  return text.empty() ? std::string() : json_string(text);
}

std::string chat_usage(Json given, const Usage& usage) {
  const Json prompt = given["prompt_tokens_details"];
  const Json answer = given["completion_tokens_details"];
  return given.with(
      {{"prompt_tokens", json_count(usage.prompt.value_or(0))},
       {"completion_tokens", json_count(usage.answer.value_or(0))},
       {"total_tokens", json_count(usage.prompt.value_or(0) + usage.answer.value_or(0))},
       {"prompt_tokens_details", prompt.present() ? cached_within(prompt, usage) : ""},
       {"completion_tokens_details",
        answer.present() ? answer.with({{"reasoning_tokens", json_count(usage.reasoning)}}) : ""}});
}

class ChunkWriter final : public Writer {
 public:
  ChunkWriter(const Question& question, bool is_chat) : question_(question), is_chat_(is_chat) {}

  void follow(std::string_view data) override {
    if (!identity_.empty()) return;
    read_json(data, [this](Json chunk) {
      if (chunk["choices"].items().empty()) return;
      for (const char* name : {"id", "object", "created", "model", "system_fingerprint"})
        identity_.push_back({name, chunk[name].copy()});
    });
  }

  std::string write(const Event& event, Json source) override {
    const bool own = source["choices"].is_array();
    const Json chunk = own ? source : Json();
    const std::string choice = choice_of(event, chunk);
    const std::string usage = event.usage.answer ? chat_usage(chunk["usage"], event.usage) : "";
    std::string out;
    if (!choice.empty()) out = chunk_of(chunk, '[' + choice + ']', own ? usage : "");
    if (!usage.empty() && (own ? choice.empty() : question_.wants_usage))
      out += chunk_of(chunk, "[]", usage);
    return event.last ? out + server_event("", "[DONE]") : out;
  }

  std::string error(const Problem& problem) override {
    return server_event("", openai_error_body(problem));
  }

 private:
  [[nodiscard]] std::string chunk_of(Json chunk, std::string choices, std::string usage) const {
    records::JsonMembers members = identity_;
    members.push_back({"choices", std::move(choices)});
    // They tell of another prompt than the client's.
    if (!identity_.empty())
      members.insert(members.end(), {{"prompt_token_ids", ""}, {"prompt_text", ""}});
    if (!usage.empty()) members.push_back({"usage", std::move(usage)});
    return server_event("", chunk.with(members));
  }

  // Empty if it would say nothing.
  [[nodiscard]] std::string choice_of(const Event& event, Json chunk) const {
    const Json choice = chunk["choices"].items().empty() ? Json() : chunk["choices"].items()[0];
    const Json delta = choice["delta"];
    const std::string content = event.text_of(Part::kContent);
    const std::string reasoning = string_unless_empty(event.text_of(Part::kReasoning));
    const std::string finish = string_unless_empty(event.finish_reason());
    const bool opens = identity_.empty() && delta["role"].present();
    if (content.empty() && reasoning.empty() && finish.empty() && event.calls.empty() && !opens &&
        choice["token_ids"].items().empty() && delta["refusal"].text().empty()) {
      return {};
    }
    const bool as_given = content == (delta.present() ? delta["content"] : choice["text"]).text();
    const bool long_name = delta["reasoning_content"].present();
    const std::string new_delta =
        delta.with({{"role", opens ? delta["role"].copy() : ""},
                    {"content", string_unless_empty(content)},
                    {"reasoning_content", long_name ? reasoning : ""},
                    {"reasoning", !long_name || delta["reasoning"].present() ? reasoning : ""}});
    return choice.with(
        {{"index", "0"},
         {"delta", is_chat_ ? new_delta : ""},
         {"text", is_chat_ ? "" : json_string(content)},
         {"logprobs", as_given ? choice["logprobs"].as_json() : "null"},
         {"prompt_token_ids", identity_.empty() ? choice["prompt_token_ids"].copy() : ""},
         {"finish_reason", finish.empty() ? "null" : finish}});
  }

  const Question& question_;
  bool is_chat_;
  records::JsonMembers identity_;  // What all chunks of a stream have in common.
};

}  // namespace

std::unique_ptr<Writer> chat_writer(const Question& question) {
  return std::make_unique<ChunkWriter>(question, true);
}

std::unique_ptr<Writer> completions_writer(const Question& question) {
  return std::make_unique<ChunkWriter>(question, false);
}

}  // namespace cled::wire

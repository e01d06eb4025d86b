#include "proxy/wire/question.h"

#include <algorithm>

#include "base/utf8.h"

namespace cled::proxy {
namespace {

// Returns false if a part is not text.
bool append_text(Json content, std::string& text) {
  const auto append = [&text](std::string_view more) {
    if (!text.empty() && !more.empty()) text += "\n\n";
    text += more;
  };
  append(content.text());
  bool whole = true;
  for (const Json part : content.items()) {
    const std::string_view type = part["type"].text();
    if (part["text"].is_string()) {
      append(part["text"].text());
    } else if (type == "tool_result") {
      whole &= append_text(part["content"], text);
    } else if (type != "tool_use" && type != "refusal" && !type.ends_with("thinking")) {
      whole = false;
    }
  }
  return whole;
}

}  // namespace

Question::Question(Json request)
    : model(request["model"].text()),
      streamed(request["stream"].is(true)),
      has_effects(request["store"].is(true)),
      cache_salt(request["cache_salt"].text()) {
  constexpr std::size_t kMostChoices = 1 << 16;
  choices_per_prompt = std::clamp<std::size_t>(request["n"].count().value_or(1), 1, kMostChoices);
}

void Question::add_turn(std::string_view role, Json content) {
  constexpr std::size_t kOpeningBytes = 1 << 16;
  std::string& prompt = prompts.front();
  const std::size_t start = prompt.size();
  prompt_is_partial |= !append_text(content, prompt);
  if (prompt.size() > start) latest_turn_at = start;
  // An assistant has nothing to add to a finished draft, and may have nothing to say to a tool.
  may_be_blank =
      role == "assistant" || role == "tool" || std::ranges::any_of(content.items(), [](Json part) {
        return part["type"].text() == "tool_result";
      });
  if (role != "user") return;
  last_turn = prompt.substr(start);
  if (opening.empty()) opening = prompt.substr(0, kOpeningBytes);
}

void Question::add_messages(Json messages) {
  for (const Json message : messages.items()) {
    add_turn(message["role"].text(), message["content"]);
    prompt_is_partial |= !message["images"].items().empty();
  }
}

void Question::limit_answer(Json stop_sequences, Json max_tokens) {
  constexpr std::size_t kFewTokens = 4;
  may_be_blank |= !stop_sequences.text().empty() || !stop_sequences.items().empty() ||
                  max_tokens.count().value_or(kFewTokens + 1) <= kFewTokens;
}

std::string_view Question::prompt_of(std::size_t choice) const {
  const std::size_t index = choice / choices_per_prompt;
  if (prompt_is_partial || index >= prompts.size()) return {};
  // The latest turn counts whole. It may say as little as "yes", so earlier ones fill it up.
  constexpr std::size_t kContextBytes = 4000;
  const std::string_view prompt = prompts[index];
  std::size_t start =
      std::min(latest_turn_at, prompt.size() - std::min(prompt.size(), kContextBytes));
  while (start < latest_turn_at && is_continuation(prompt[start])) ++start;
  return prompt.substr(start);
}

}  // namespace cled::proxy

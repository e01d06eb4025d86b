#include "logs/layouts.h"

#include <fmt/format.h>

#include <algorithm>

#include "logs/layouts/readers.h"

namespace cled::logs {
namespace {

constexpr Layout kLayouts[] = {
    {"alpaca", "Alpaca's instructions", read_alpaca},
    {"records", "cled's records", read_record},
    {"litellm", "LiteLLM logs", read_litellm},
    {"langfuse", "Langfuse observations", read_langfuse},
    {"bedrock", "Bedrock invocation logs", read_bedrock},
    {"chatgpt-export", "a ChatGPT export", read_chatgpt_export},
    {"claude-export", "a Claude export", read_claude_export},
    {"lm-eval", "lm-evaluation-harness samples", read_lm_eval},
    {"inspect", "an Inspect log", read_inspect},
    {"promptfoo", "promptfoo results", read_promptfoo},
    {"anthropic-batch", "Anthropic batch results", read_anthropic_batch},
    {"openai-batch", "OpenAI batch results", read_openai_batch},
    {"openai", "OpenAI replies", read_openai_reply},
    {"anthropic", "Anthropic replies", read_anthropic_reply},
    {"ollama", "Ollama replies", read_ollama_reply},
    {"llama.cpp", "llama.cpp replies", read_llama_reply},
    {"gemini", "Gemini replies", read_gemini_reply},
    {"preference", "chosen and rejected answers", read_preference},
    {"exchange", "requests with their replies", read_exchange},
    {"completion", "prompts with their completions", read_completion},
    {"claude-code", "Claude Code transcripts", read_claude_code},
    {"codex", "Codex rollouts", read_codex},
    {"sharegpt", "ShareGPT conversations", read_sharegpt},
    {"chat", "chat messages", read_chat},
    {"spans", "OpenTelemetry spans", read_spans},
    {"subtitles", "subtitles", nullptr},
    {"text", "one text", nullptr},
};

const Layout* read_any(Json row, Answers& answers, const Layout* forced) {
  for (const Layout& layout : forced != nullptr ? std::span(forced, 1) : layouts())
    if (layout.read != nullptr && layout.read(row, answers)) return &layout;
  // What an API gives when it is asked for a list.
  const Layout* found = nullptr;
  for (const Json item : row["data"].items())
    if (const Layout* own = read_any(item, answers, forced)) found = own;
  answers.marks.clear();
  return found;
}

// A table has only strings. This is the row as it was before it went into one, if that differs.
Json before_the_table(Json row, Answers& answers) {
  std::string json;
  bool differs = false;
  for (const auto& [name, cell] : row.members()) {
    if (!cell.is_string()) return {};
    const bool holds_json = !answers.opened(cell).is_string();
    differs |= holds_json;
    json += (json.empty() ? '{' : ',') + records::json_string(name) + ':';
    json += holds_json                                          ? std::string(cell.text())
            : name == "done" && records::truth_of(cell) == true ? "true"
                                                                : cell.as_json();
  }
  return differs ? answers.parsed(json + '}') : Json();
}

}  // namespace

std::span<const Layout> layouts() { return kLayouts; }

const Layout* layout_named(std::string_view name) {
  if (name.empty()) return nullptr;
  std::vector<std::string_view> names;
  for (const Layout& layout : kLayouts) {
    if (layout.name == name) return &layout;
    names.push_back(layout.name);
  }
  throw Error(
      fmt::format("there is no layout {}; give --layout one of {}", name, fmt::join(names, ", ")));
}

const Layout* read_row(Json row, Answers& answers, const Layout* forced) {
  answers.is_forced = forced != nullptr;
  const Layout* layout = read_any(row, answers, forced);
  return layout != nullptr ? layout : read_any(before_the_table(row, answers), answers, forced);
}

bool has_known_layout(Json row) try {
  Answers ignored;
  return read_row(row, ignored) != nullptr;
} catch (const UnknownRow&) {
  return true;
}

}  // namespace cled::logs

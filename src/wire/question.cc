#include "wire/question.h"

#include <algorithm>

#include "base/utf8.h"

namespace cled::wire {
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

Question::Question(Json request, Json settings)
    : model(request["model"].text()),
      streamed(request["stream"].is(true)),
      wants_usage(request["stream_options"]["include_usage"].is(true)),
      greedy(settings["temperature"].number() == 0.0 || settings["top_k"].count() == 1U),
      cache_salt(request["cache_salt"].text()) {
  constexpr std::size_t kMostChoices = 1 << 16;
  const Json choices = request["n"].present() ? request["n"] : request["n_cmpl"];
  choices_per_prompt = std::clamp<std::size_t>(choices.count().value_or(1), 1, kMostChoices);
  for (const std::string_view name : kTokenLimits)
    if (const auto limit = settings[name].count()) max_tokens = limit;
  // The first three only fill a cache. What follows an ignored end is no answer either.
  wants_no_answer = request["prompt_cache_options"]["prewarm"].is(true) || max_tokens == 0U ||
                    request["kv_transfer_params"]["do_remote_decode"].is(true) ||
                    request["ignore_eos"].is(true);
  hides_reasoning = request["include_reasoning"].is(false);

  set_answer_format(request["response_format"]);
  for (const Json schema :
       {request["guided_json"], request["json_schema"], request["structured_outputs"]["json"]}) {
    wants_json |= schema.present();
  }
  for (const char* name : {"grammar", "ebnf", "regex", "structured_outputs", "guided_choice",
                           "guided_grammar", "guided_regex"}) {
    has_grammar |= request[name].present();
  }
  const Json choice = request["tool_choice"];
  const std::string_view mode = (choice.is_object() ? choice["type"] : choice).text();
  forbids_calls = mode == "none";
  has_grammar |= wants_json || (choice.present() && mode != "auto" && !forbids_calls);

  const Json stops = settings["stop"].present() ? settings["stop"] : settings["stop_sequences"];
  longest_stop = stops.text().size();
  for (const Json stop : stops.items()) longest_stop = std::max(longest_stop, stop.text().size());
}

void Question::add_turn(std::string_view role, Json content) {
  constexpr std::size_t kOpeningBytes = 1 << 16;
  std::string& prompt = prompts.front();
  const std::size_t start = prompt.size();
  prompt_is_partial |= !append_text(content, prompt);
  if (prompt.size() > start) latest_turn_at = start;
  ends_in_a_draft = role == "assistant";
  answers_a_tool = role == "tool" || std::ranges::any_of(content.items(), [](Json part) {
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

void Question::set_prompts(Json prompt) {
  const std::vector<Json> listed = prompt.items();
  add_turn("user", prompt.is_string() ? prompt : Json());
  prompt_is_partial = !prompt.is_string() && (listed.empty() || !listed[0].is_string());
  if (listed.empty() || listed[0].count()) return;
  prompts.clear();
  for (const Json item : listed) prompts.emplace_back(item.text());
}

void Question::add_tool(Json name, Json schema) {
  if (name.is_string()) tools[name.text()] = schema;
  has_unnamed_tools |= !name.is_string();
}

void Question::set_answer_format(Json format) {
  const std::string_view type = format["type"].text();
  wants_json |= type.starts_with("json");
  has_grammar |= !type.empty() && type != "text";
}

std::string_view Question::whole_prompt_of(std::size_t choice) const {
  const std::size_t index = choice / choices_per_prompt;
  return index < prompts.size() ? prompts[index] : std::string_view();
}

std::string_view Question::prompt_of(std::size_t choice) const {
  if (prompt_is_partial) return {};
  // The latest turn counts whole. It may say as little as "yes", so earlier ones fill it up.
  constexpr std::size_t kContextBytes = 4000;
  const std::string_view prompt = whole_prompt_of(choice);
  std::size_t start =
      std::min(latest_turn_at, prompt.size() - std::min(prompt.size(), kContextBytes));
  while (start < std::min(latest_turn_at, prompt.size()) && is_continuation(prompt[start])) ++start;
  return prompt.substr(start);
}

}  // namespace cled::wire

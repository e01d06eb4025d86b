#include "proxy/policy/continuation.h"

#include <algorithm>

#include "wire/as_chat.h"

namespace cled::proxy {
namespace {

// From Unicode's private use area, so no template holds it.
constexpr std::string_view kEndMark = "\uE000\uE14D\uE000";

// Such a server puts no template around the prompt.
bool completes_a_text(Backend backend, const Draft& request) {
  const Format* format = &request.format();
  if (backend == Backend::kOllama) return format == &kOllamaGenerate && request["raw"].is(true);
  return format == &kCompletions || format == &kLlamaCompletion || format == &kOllamaGenerate;
}

// In the others, vLLM and SGLang would begin a new turn, and Ollama shows no rendering.
bool continues_in(Backend backend, const Format* format) {
  return format == &kChat || (backend == Backend::kOllama && format == &kOllamaChat) ||
         (backend == Backend::kVllm && format == &kResponses) ||
         (backend == Backend::kLlamaCpp && (format == &kResponses || format == &kMessages));
}

std::string turn_of(std::string_view role, std::string content) {
  return json_object({{"role", json_string(role)}, {"content", std::move(content)}});
}

std::optional<Draft> generation_as_chat(const Draft& request) {
  if (request["context"].items().size() + request["suffix"].text().size() +
          request["template"].text().size() >
      0) {
    return std::nullopt;
  }
  std::vector<std::string> messages;
  if (!request["system"].text().empty()) messages = {turn_of("system", request["system"].copy())};
  messages.push_back(
      json_with(turn_of("user", request["prompt"].copy()), {{"images", request["images"].copy()}}));
  records::JsonMembers members = {{"messages", json_array(messages)}};
  for (const char* name : {"model", "options", "think", "keep_alive", "logprobs", "top_logprobs"})
    members.push_back({name, request[name].copy()});
  return Draft(kOllamaChat, json_object(members));
}

std::optional<Draft> as_conversation(Backend backend, const Draft& request) {
  if (continues_in(backend, &request.format())) return request;
  if (&request.format() == &kOllamaGenerate) return generation_as_chat(request);
  std::optional<std::string> chat = as_chat_request(request.format(), request.root());
  return chat ? std::optional(Draft(kChat, std::move(*chat))) : std::nullopt;
}

std::string draft_turn(const Format* format, std::string_view content, std::string_view reasoning) {
  const std::string thought = reasoning.empty() ? "" : json_string(reasoning);
  std::string turn = turn_of("assistant", json_string(content));
  if (format == &kChat)
    return json_with(turn, {{"reasoning", thought}, {"reasoning_content", thought}});
  if (format == &kOllamaChat) return json_with(turn, {{"thinking", thought}});
  if (format == &kMessages) return turn;
  const std::string part = json_object(
      {{"type", R"("output_text")"}, {"text", json_string(content)}, {"annotations", "[]"}});
  return json_with(turn_of("assistant", json_array({part})),
                   {{"type", R"("message")"}, {"id", R"("msg_0")"}, {"status", R"("incomplete")"}});
}

// Ends the conversation with an unfinished turn of the assistant's.
std::optional<Draft> with_draft(Backend backend, Draft request, std::string content,
                                std::string_view reasoning) {
  const Format* format = &request.format();
  const bool has_flags = backend == Backend::kVllm || backend == Backend::kSglang;
  const std::string_view list = format == &kResponses ? "input" : "messages";
  const std::vector<Json> turns = request[list].items();
  const Json last = turns.empty() ? Json() : turns.back();
  // The client may have begun the turn itself.
  const bool extends =
      last["role"].text() == "assistant" &&
      (!has_flags || request["continue_final_message"].is(true) ||
       last["status"].text() == "incomplete" || last["status"].text() == "in_progress");
  if (extends) {
    std::string start(last["content"].text());
    for (const Json part : last["content"].items()) {
      if (!part["text"].is_string()) return std::nullopt;
      start += part["text"].text();
    }
    content.insert(0, start);
  }
  const std::string turn = draft_turn(format, content, reasoning);
  if (request[list].is_string()) {
    request.set(list, json_array({turn_of("user", request[list].copy()), turn}));
  } else {
    request.append(list, turn, extends);
  }
  if (has_flags && format == &kChat) {
    request.set("continue_final_message", "true");
    request.set("add_generation_prompt", "false");
    request.set("echo", "");
  }
  return request;
}

// Families of models name the switch differently.
Draft without_thinking(Draft request) {
  request.set_in("chat_template_kwargs", "enable_thinking", "false");
  request.set_in("chat_template_kwargs", "thinking", "false");
  return request;
}

std::vector<Way> ways_in_conversation(Backend backend, const Draft& request, const Shown& shown) {
  const std::string prefix(shown.prefix());
  const std::optional<Draft> conversation = as_conversation(backend, request);
  const std::optional<Draft> plain =
      conversation ? with_draft(backend, *conversation, prefix, shown.reasoning) : std::nullopt;
  if (!plain) return {};
  if (backend == Backend::kOllama) {
    std::optional<Draft> rendering =
        with_draft(backend, *conversation, prefix + std::string(kEndMark), shown.reasoning);
    if (!rendering) return {};
    rendering->set("_debug_render_only", "true");
    rendering->set("stream", "false");
    rendering->set("stream_options", "");
    // A version that does not know the flag would write a whole answer.
    rendering->set_setting(&plain->format() == &kChat ? "max_tokens" : "num_predict", "1");
    return {{*plain, Join::kContinues, rendering}};
  }
  // The reasoning is over, and some servers refuse a draft while the model may think.
  std::vector<Way> ways = {{*plain, Join::kContinues},
                           {without_thinking(*plain), Join::kContinues}};
  if (!shown.reasoning.empty()) std::swap(ways[0], ways[1]);
  return ways;
}

// Ollama's chat completions have defaults of their own.
std::string ollama_options(const Draft& chat) {
  if (&chat.format() == &kOllamaChat) return chat["options"].copy();
  records::JsonMembers options = {{"num_predict", chat["max_tokens"].copy()}};
  for (const char* name : {"temperature", "top_p"})
    options.push_back({name, chat[name].present() ? chat[name].copy() : "1"});
  for (const char* name : {"seed", "frequency_penalty", "presence_penalty"})
    options.push_back({name, chat[name].copy()});
  const Json stop = chat["stop"];
  options.push_back({"stop", stop.is_string() ? json_array({stop.copy()}) : stop.copy()});
  return json_object(options);
}

}  // namespace

Backend backend_for(const Upstream& upstream, const Format& format) {
  if (upstream.backend != Backend::kGeneric) return upstream.backend;
  if (&format == &kLlamaCompletion) return Backend::kLlamaCpp;
  return format.framing == Framing::kLines ? Backend::kOllama : Backend::kGeneric;
}

bool is_self_hosted(Backend backend) {
  return backend == Backend::kVllm || backend == Backend::kSglang ||
         backend == Backend::kLlamaCpp || backend == Backend::kOllama;
}

std::vector<Way> ways_to_continue(Backend backend, const Draft& request, const Question& question,
                                  const Shown& shown) {
  if (!completes_a_text(backend, request)) {
    try {
      return ways_in_conversation(backend, request, shown);
    } catch (const records::JsonLimitError&) {
      return {};  // The translation is larger than the request was.
    }
  }
  if (question.prompt_is_partial) return {};
  Draft longer = request;
  longer.set("prompt", json_string(question.prompts.front() + std::string(shown.prefix())));
  longer.set("echo", "");
  return {{std::move(longer), Join::kContinues}};
}

bool adapt_to_rendering(Way& way, Json reply, const Question& question) {
  const Json given = reply["_debug_info"]["rendered_template"];
  const std::string_view rendered = given.text();
  if (!given.is_string() || rendered.ends_with(kEndMark)) return true;
  // The template closes the turn, so the model gets the text up to the mark with no template.
  // That mode has neither pictures nor a parser of calls.
  const std::size_t mark = rendered.rfind(kEndMark);
  if (mark == std::string_view::npos || question.offers_tools() || question.prompt_is_partial)
    return false;
  const Draft& chat = way.request;
  way.request =
      Draft(kOllamaGenerate, json_object({{"model", chat["model"].copy()},
                                          {"prompt", json_string(rendered.substr(0, mark))},
                                          {"raw", "true"},
                                          {"think", "false"},
                                          {"keep_alive", chat["keep_alive"].copy()},
                                          {"options", ollama_options(chat)}}));
  return true;
}

void spend_tokens(Draft& request, std::size_t tokens) {
  const auto spend = [&](std::string_view name, std::size_t least) {
    const std::size_t given = request.setting(name).count().value_or(0);
    if (given > 0 && tokens > 0)
      request.set_setting(name, json_count(std::max(given - std::min(given, tokens), least)));
  };
  for (const std::string_view name : kTokenLimits) spend(name, 1);
  spend("min_tokens", 0);
}

std::string tokenize_request(std::string_view model, const Shown& shown) {
  const std::string text = json_string(shown.reasoning + shown.content);
  return json_object({{"model", json_string(model)},
                      {"prompt", text},
                      {"content", text},
                      {"add_special_tokens", "false"}});
}

void take_token_count(Json reply, Shown& shown) {
  const std::size_t tokens = reply["tokens"].items().size();
  if (tokens == 0 || shown.tokens() == 0) return;
  shown.reasoning_tokens = tokens * shown.reasoning_tokens / shown.tokens();
  shown.content_tokens = tokens - shown.reasoning_tokens;
}

}  // namespace cled::proxy

#include "backends/continuation.h"

#include <algorithm>

#include "wire/as_chat.h"

namespace cled::serving {
namespace {

// It stands for the content's end, since tokens spell other characters in ways of their own.
constexpr std::string_view kEndMark = "QZXJQ";

// For what needs no model.
constexpr std::chrono::seconds kTokenizerPatience{5};

// Then the server puts no template around the prompt.
bool completes_a_text(const Backend& backend, const Draft& request) {
  const Format* format = &request.format();
  if (backend.templates_prompts) return format == &kOllamaGenerate && request["raw"].is(true);
  return format == &kCompletions || format == &kLlamaCompletion || format == &kOllamaGenerate;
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
  for (const char* name :
       {"model", "options", "think", "keep_alive", "logprobs", "top_logprobs", "cache_salt"})
    members.push_back({name, request[name].copy()});
  return Draft(kOllamaChat, json_object(members));
}

// Chat is the one API in which servers both continue a turn and show its prompt.
std::optional<Draft> as_conversation(const Backend& backend, const Draft& request) {
  const Format* format = &request.format();
  if (format == &kChat || (format == &kOllamaChat && backend.templates_prompts)) return request;
  if (format == &kLlamaCompletion) return std::nullopt;
  try {
    if (format == &kOllamaGenerate) return generation_as_chat(request);
    std::optional<std::string> chat = as_chat_request(*format, request.root());
    return chat ? std::optional(Draft(kChat, std::move(*chat))) : std::nullopt;
  } catch (const records::JsonLimitError&) {
    return std::nullopt;  // The translation is larger than the request was.
  }
}

// Ends the conversation with an unfinished turn of the assistant's.
std::optional<Draft> with_open_turn(const Backend& backend, Draft request, std::string content,
                                    std::string_view reasoning) {
  const bool has_flags = backend.continuing == Backend::Continuing::kByFlags;
  const std::vector<Json> turns = request["messages"].items();
  const Json last = turns.empty() ? Json() : turns.back();
  // The client may have begun the turn itself.
  const bool extends = last["role"].text() == "assistant" &&
                       (!has_flags || request["continue_final_message"].is(true));
  if (extends) {
    std::string start(last["content"].text());
    for (const Json part : last["content"].items()) {
      if (!part["text"].is_string()) return std::nullopt;
      start += part["text"].text();
    }
    content.insert(0, start);
  }
  const std::string thought = reasoning.empty() ? "" : json_string(reasoning);
  const bool is_chat = &request.format() == &kChat;
  request.append("messages",
                 json_object({{"role", json_string("assistant")},
                              {"content", json_string(content)},
                              {is_chat ? "reasoning" : "thinking", thought},
                              {"reasoning_content", is_chat ? thought : ""}}),
                 extends);
  if (has_flags) {
    request.set("continue_final_message", "true");
    request.set("add_generation_prompt", "false");
    request.set("echo", "");
  }
  return request;
}

std::string_view route_of(const Format& format) {
  return &format == &kChat ? "/v1/chat/completions" : format.path_end;
}

// The route at which this request, once changed, makes the server show its prompt.
std::string_view ask_for_the_prompt(const Backend& backend, Draft& request) {
  request.set("stream", "false");
  request.set("stream_options", "");
  if (backend.rendering == Backend::Rendering::kApplyTemplate) return "/apply-template";
  if (backend.rendering == Backend::Rendering::kTokenize) {
    request.set("return_token_strs", "true");
    return "/tokenize";
  }
  request.set("_debug_render_only", "true");
  // A version that does not know the flag would write a whole answer.
  request.set_setting(&request.format() == &kChat ? "max_tokens" : "num_predict", "1");
  return route_of(request.format());
}

// Its end, or where the server gives only tokens, the last of those.
struct ShownPrompt {
  explicit ShownPrompt(const Reply& reply) {
    read_json(reply.ok() ? reply.body : "", [this](Json root) {
      for (const Json whole :
           {root["prompt"], root["text"], root["_debug_info"]["rendered_template"]})
        text += whole.text();
      for (const Json token : root["token_strs"].items()) text += token.text();
      const std::vector<Json> ids = root["tokens"].items();
      for (std::size_t i = ids.size() - std::min(ids.size(), 2 * kEndMark.size()); i < ids.size();
           ++i)
        last_ids.push_back(ids[i].as_json());
    });
  }

  std::string text;
  std::vector<std::string> last_ids;
};

std::string model_at(const Forwarding& forwarding) {
  const std::string& model =
      forwarding.upstream.model.empty() ? forwarding.question.model : forwarding.upstream.model;
  return model.empty() ? "" : json_string(model);
}

Job<Reply> ask_aside(const Forwarding& forwarding, std::string_view route, std::string body) {
  return forwarding.dispatcher.fetch(
      forwarding.upstream.request_to(route, forwarding.head, std::move(body)), kTokenizerPatience);
}

}  // namespace

std::optional<Draft> continuation_of(const Backend& backend, const Draft& request,
                                     const Question& question, std::string_view content,
                                     std::string_view reasoning, bool may_think) {
  if (!completes_a_text(backend, request)) {
    std::optional<Draft> conversation = as_conversation(backend, request);
    // Families of models name the switch differently.
    for (const char* name : {"enable_thinking", "thinking"})
      if (conversation && !may_think) conversation->set_in("chat_template_kwargs", name, "false");
    return conversation
               ? with_open_turn(backend, std::move(*conversation), std::string(content), reasoning)
               : std::nullopt;
  }
  if (question.prompt_is_partial) return std::nullopt;
  Draft longer = request;
  longer.set("prompt", json_string(question.prompts.front() + std::string(content)));
  longer.set("echo", "");
  return longer;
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

Request Forwarding::request_for(Draft request, const Format& client) const {
  if (!upstream.model.empty()) request.set("model", json_string(upstream.model));
  if (&request.format() != &client)
    return upstream.request_to(route_of(request.format()), head, request.body());
  Request made{upstream.origin, upstream.address(head), request.changed() ? request.body() : ""};
  made.head.set("Content-Length", std::to_string(made.body.size()));
  return made;
}

Job<std::optional<bool>> Forwarding::prompt_ends_in(const Draft& request, std::string content,
                                                    std::string reasoning, bool may_think) const {
  if (completes_a_text(backend, request)) co_return true;
  std::optional<Draft> marked =
      continuation_of(backend, request, question, content.append(kEndMark), reasoning, may_think);
  if (!marked) co_return false;
  marked->set("model", model_at(*this));
  const std::string_view route = ask_for_the_prompt(backend, *marked);
  Job<Reply> call = ask_aside(*this, route, marked->body());
  ShownPrompt shown(co_await call);
  if (shown.text.empty() && !shown.last_ids.empty()) {
    call = ask_aside(*this, "/detokenize",
                     json_object({{"model", model_at(*this)},
                                  {"tokens", json_array(shown.last_ids)},
                                  {"skip_special_tokens", "false"}}));
    const Reply reply = co_await call;
    shown = ShownPrompt(reply);
  }
  if (shown.text.empty()) co_return std::nullopt;
  co_return shown.text.ends_with(kEndMark);
}

Job<std::optional<std::size_t>> Forwarding::count_tokens(std::string text) const {
  std::optional<std::size_t> count;
  if (!backend.tokenizes) co_return count;
  text = json_string(text);
  Job<Reply> call = ask_aside(*this, "/tokenize",
                              json_object({{"model", model_at(*this)},
                                           {"prompt", text},
                                           {"content", text},
                                           {"add_special_tokens", "false"}}));
  const Reply reply = co_await call;
  read_json(reply.ok() ? reply.body : "", [&count](Json root) {
    if (!root["tokens"].items().empty()) count = root["tokens"].items().size();
  });
  co_return count;
}

}  // namespace cled::serving

#include "audit/subject.h"

#include <algorithm>
#include <cmath>

#include "base/utf8.h"
#include "wire/as_chat.h"

namespace cled::serving {
namespace {

verify::Sampling sampling_of(Json settings, verify::Sampling sampling) {
  sampling.temperature = settings["temperature"].number().value_or(sampling.temperature);
  sampling.top_p = settings["top_p"].number().value_or(sampling.top_p);
  sampling.min_p = settings["min_p"].number().value_or(sampling.min_p);
  if (settings["top_k"].present()) sampling.top_k = settings["top_k"].count().value_or(0);
  for (const char* name :
       {"presence_penalty", "frequency_penalty", "min_tokens", "dry_multiplier", "xtc_probability",
        "mirostat", "dynatemp_range", "thinking_token_budget"})
    sampling.reshaped |= settings[name].number().value_or(0) != 0;
  for (const char* name : {"repetition_penalty", "repeat_penalty", "typical_p"})
    sampling.reshaped |= settings[name].number().value_or(1) != 1;
  for (const char* name : {"logit_bias", "bad_words", "allowed_token_ids", "logits_processors"})
    sampling.reshaped |= settings[name].size() + settings[name].items().size() > 0;
  sampling.reshaped |= settings["use_beam_search"].is(true) || settings["ignore_eos"].is(true);
  return sampling;
}

std::string conversation_in(Json chat) {
  records::JsonMembers members;
  for (const char* name : {"messages", "chat_template", "chat_template_kwargs", "reasoning_effort",
                           "documents", "continue_final_message", "add_generation_prompt"})
    members.push_back({name, chat[name].copy()});
  members.push_back({"tools", chat["tools"].items().empty() ? "" : chat["tools"].copy()});
  return json_object(members);
}

// A null is a NaN.
double logprob_in(Json value) { return value.number().value_or(NAN); }

}  // namespace

Subject::Subject(const Format& format, Json request, const verify::Sampling& assumed)
    : sampling(
          sampling_of(format.settings().empty() ? request : request[format.settings()], assumed)) {
  const Question question = format.read_request(request);
  model = question.model;
  cache_salt = question.cache_salt;
  // A larger limit may not be the one that ended it, but the size of the context.
  constexpr std::size_t kSmallLimit = 512;
  if (question.max_tokens <= kSmallLimit) max_tokens_ = question.max_tokens.value_or(0);
  may_stop_ = question.longest_stop > 0 || request["stop_token_ids"].present();
  // llama.cpp and Ollama hold a call to a grammar of their own.
  sampling.reshaped |=
      question.has_grammar || (question.offers_tools() && sampling.truncates_first);
  if (question.prompt_is_partial) {
    obstacle = "its prompt has a picture, or turns that are not in the request";
  } else if (&format == &kChat) {
    conversation = conversation_in(request);
  } else if (&format == &kCompletions || &format == &kLlamaCompletion) {
    if (question.prompts.size() == 1 && !question.echoes && !request["suffix"].present())
      prompt = question.prompts.front();
  } else if (const auto chat =
                 &format == &kChatBatch ? std::nullopt : as_chat_request(format, request)) {
    read_json(*chat, [this](Json root) { conversation = conversation_in(root); });
  }
  if (obstacle.empty() &&
      (question.prompts.front().empty() || conversation.size() + prompt.size() == 0))
    obstacle = "its prompt is missing, or has a form that cled cannot score";
}

void Subject::add_tokens(Json choice) {
  for (const Json id : choice["token_ids"].items()) ids.push_back(id.count().value_or(0));
  const Json logprobs = choice["logprobs"];
  for (const Json token : logprobs["content"].items()) {
    Served& one = served.emplace_back(
        Served{std::string(token["token"].text()), logprob_in(token["logprob"])});
    if (!token["id"].present()) continue;
    // llama.cpp. A token that a draft model proposed has a false 0.
    ids.push_back(token["id"].count().value_or(0));
    ids_may_have_gaps_ = sampling.truncates_first = true;
    if (one.logprob == 0.0) one.logprob.reset();
  }
  std::size_t at = 0;
  for (const Json logprob : logprobs["token_logprobs"].items())
    served.push_back({std::string(logprobs["tokens"].item(at++).text()), logprob_in(logprob)});
}

void Subject::conclude(std::string content, bool has_more, std::string_view finish_reason,
                       std::optional<std::size_t> tokens) {
  text = std::move(content);
  ended_itself = !may_stop_ && !conversation.empty() &&
                 (finish_reason == "stop" || finish_reason == "end_turn");
  // llama.cpp leaves out the tokens that are part of a character, and those that its parsers take.
  if (ids_may_have_gaps_ && (has_more || std::ranges::any_of(text, is_continuation))) {
    ids.clear();
    served.clear();
  }
  if (names_a_limit(finish_reason)) counted_tokens = tokens.value_or(max_tokens_);
  // The bytes behind it are lost, as when a limit cuts a character, and so are their tokens.
  if (const std::size_t lost = text.find("\uFFFD"); ids.empty() && lost != std::string::npos) {
    text.resize(lost);
    ended_itself = false;
    counted_tokens = 0;
  }
  if (obstacle.empty() && has_more && ids.empty())
    obstacle = "it has reasoning or a tool call, whose tokens only their ids can tell";
}

AddedFields::AddedFields(Draft& request, const Backend& backend)
    : absent_(backend.scores_in_one_prefill() ? "null" : "") {
  const bool is_chat = &request.format() == &kChat;
  if (backend.scoring == Backend::Scoring::kNever ||
      (!is_chat && &request.format() != &kCompletions))
    return;
  logprobs_ = (!request["logprobs"].present() || request["logprobs"].is(false)) &&
              !request["top_logprobs"].present();
  if (logprobs_) request.set("logprobs", is_chat ? "true" : "1");
  // llama.cpp gives its ids with the log-probabilities, and SGLang refuses them in a stream.
  ids_ = !request["return_token_ids"].is(true) &&
         (backend.scoring == Backend::Scoring::kPromptLogprobs ||
          (backend.scoring == Backend::Scoring::kGenerate && !request["stream"].is(true)));
  if (ids_) request.set("return_token_ids", "true");
}

std::string AddedFields::removed_from(Json data) const {
  const auto cleared = [this](Json object, records::JsonMembers members) {
    for (const char* name : {"logprobs", "token_ids", "prompt_token_ids"})
      if (object[name].present() && (name[0] == 'l' ? logprobs_ : ids_))
        members.push_back({name, absent_});
    return object.with(members);
  };
  std::vector<std::string> choices;
  bool says_something = data["usage"].present() || data["choices"].items().empty();
  for (const Json choice : data["choices"].items()) {
    choices.push_back(cleared(choice, {}));
    says_something |= !choice["delta"].is_object() || choice["delta"].size() > 0 ||
                      choice["finish_reason"].present() ||
                      (!logprobs_ && choice["logprobs"].present()) ||
                      (!ids_ && choice["token_ids"].present());
  }
  return says_something
             ? cleared(data, {{"choices", data["choices"].is_array() ? json_array(choices) : ""}})
             : "";
}

}  // namespace cled::serving

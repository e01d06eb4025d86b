#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "judge/seam.h"
#include "proxy/policy/draft.h"
#include "proxy/policy/upstream.h"

// How each server is asked for the rest of an answer.
namespace cled::proxy {

using namespace judge;

// The upstream's backend, or else the one whose own API this is.
Backend backend_for(const Upstream& upstream, const Format& format);

// Whether it is one of the servers that people run themselves. They continue an answer, take any
// seed, and do not verify the reasoning that clients send back.
bool is_self_hosted(Backend backend);

// One way to ask an upstream.
struct Way {
  Draft request;
  std::optional<Join> join{};  // Empty if the client has nothing yet.
  // To be sent first: it makes Ollama show what its template does with the request.
  std::optional<Draft> rendering{};
};

// To try in turn while the server refuses them. Empty if there is none.
std::vector<Way> ways_to_continue(Backend backend, const Draft& request, const Question& question,
                                  const Shown& shown);

// Changes the way, if the template would not continue. Returns false if nothing would.
bool adapt_to_rendering(Way& way, Json reply, const Question& question);

// Takes tokens that the client already has off the request's limits.
void spend_tokens(Draft& request, std::size_t tokens);

// For the /tokenize of vLLM, SGLang and llama.cpp.
std::string tokenize_request(std::string_view model, const Shown& shown);
void take_token_count(Json reply, Shown& shown);

}  // namespace cled::proxy

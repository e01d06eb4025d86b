#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "backends/draft.h"
#include "backends/upstream.h"
#include "calls/dispatcher.h"

// How each server is asked for the rest of an answer.
namespace cled::serving {

// The request for what follows this content. Empty if it cannot be put to the server. Some servers
// refuse it while the model `may_think`.
std::optional<Draft> continuation_of(const Backend& backend, const Draft& request,
                                     const Question& question, std::string_view content,
                                     std::string_view reasoning, bool may_think);

// Takes tokens that the client already has off the request's limits.
void spend_tokens(Draft& request, std::size_t tokens);

// A client's request at one upstream. The references must outlive the jobs.
struct Forwarding {
  Dispatcher& dispatcher;
  const Upstream& upstream;
  const Backend& backend;
  const Head& head;
  const Question& question;

  // As the upstream gets the client's request, in this form. `client` is the form that it came in.
  [[nodiscard]] Request request_for(Draft request, const Format& client) const;

  // Whether the prompt that the server makes of a continuation ends in the content. Empty if the
  // server does not show it.
  [[nodiscard]] Job<std::optional<bool>> prompt_ends_in(const Draft& request, std::string content,
                                                        std::string reasoning,
                                                        bool may_think) const;

  // Empty if the server does not tell.
  [[nodiscard]] Job<std::optional<std::size_t>> count_tokens(std::string text) const;
};

}  // namespace cled::serving

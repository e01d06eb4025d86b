#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "audit/subject.h"
#include "backends/target.h"
#include "cled/error.h"

namespace cled::serving {

// The message says why, and quotes nothing of the answer or its prompt.
class Unscorable : public Error {
 public:
  explicit Unscorable(const std::string& why, Reply given = {})
      : Error(why), reply(std::move(given)) {}
  Reply reply;  // That it came from, if any.
};

struct Candidate {
  std::size_t id = 0;
  std::string text;  // It may be empty for a part of a character.
  double logprob = 0;
};

// One token of an answer, beside the likeliest at its place.
struct Score {
  std::size_t index = 0;
  Candidate token;
  std::size_t rank = 0;
  std::vector<Candidate> likeliest{};  // In falling order.
};

// Each server's routes for tokenising and scoring. Its jobs throw Unscorable.
class Scorer {
 public:
  // The references must outlive it. A 429 is tried again so many times.
  Scorer(Target& target, const Subject& subject, int retries)
      : target_(target), subject_(subject), retries_(retries) {}

  Job<TokenIds> prompt_ids();
  Job<TokenIds> ids_of(std::string_view text, bool is_prompt = false);
  // As the text is split in the midst of another.
  Job<TokenIds> inner_ids_of(std::string text);
  // The token with which the template closes the assistant's turn.
  Job<std::optional<std::size_t>> end_token();

  // Past the cache. A server that needs a request for each token scores only some: the first, or
  // with `spreads`, some from all over.
  Job<std::vector<Score>> score(const TokenIds& prompt, const TokenIds& answer, bool spreads);

 private:
  Job<std::string> post(const char* route, std::string body);
  Job<TokenIds> tokens_from(std::string request);
  [[nodiscard]] std::string request_of(records::JsonMembers members, const TokenIds& ids,
                                       const char* name) const;
  Job<std::vector<Score>> score_by_token(const TokenIds& prompt, const TokenIds& answer,
                                         bool spreads);

  Target& target_;
  const Subject& subject_;
  int retries_;
};

}  // namespace cled::serving

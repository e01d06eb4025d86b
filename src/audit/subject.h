#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "backends/draft.h"
#include "verify/evidence.h"

namespace cled::serving {

using TokenIds = std::vector<std::size_t>;

// One answer with all that it takes to score it again. It refers to nothing else.
struct Subject {
  struct Served {
    std::string text;
    std::optional<double> logprob;
  };

  // `assumed` stands for the settings that the request leaves out.
  Subject(const Format& format, Json request, const verify::Sampling& assumed);

  // From a choice of a chat completion or a completion, whole or in a chunk.
  void add_tokens(Json choice);

  // `has_more` says that the model also wrote reasoning or a call.
  void conclude(std::string content, bool has_more, std::string_view finish_reason,
                std::optional<std::size_t> tokens);

  std::string model;
  std::string cache_salt;
  std::string conversation;  // The members of a chat request that make its prompt, as an object.
  std::string prompt;        // Of a completion, which has no conversation.
  verify::Sampling sampling;

  std::string text;
  TokenIds ids;
  std::vector<Served> served;
  bool ended_itself = false;       // With the model's own end token.
  std::size_t counted_tokens = 0;  // That its text should have, or 0.
  std::string obstacle;            // Why it cannot be scored.

 private:
  std::size_t max_tokens_ = 0;
  bool may_stop_ = false;
  bool ids_may_have_gaps_ = false;
};

// The ids and log-probabilities that cled has asked for, and the client has not.
class AddedFields {
 public:
  // Adds them to the request, where its API and the server have them.
  AddedFields(Draft& request, const Backend& backend);

  [[nodiscard]] bool any() const { return logprobs_ || ids_; }

  // A reply, or a chunk of one, as it would have been without them. "" if there would be none.
  [[nodiscard]] std::string removed_from(Json data) const;

 private:
  bool logprobs_ = false;
  bool ids_ = false;
  std::string absent_;  // How the server writes that.
};

}  // namespace cled::serving

#pragma once

#include <string_view>

#include "wire/format.h"

namespace cled::serving {

// The layers from here up speak of requests and events throughout.
using namespace wire;

// What one kind of server can do. backend.cc has the table.
struct Backend {
  // How it is asked to go on with an unfinished turn of a chat.
  enum class Continuing { kNever, kByLastTurn, kByFlags };
  // How it shows the prompt that it makes of a chat.
  enum class Rendering { kNever, kTokenize, kApplyTemplate, kDebugFlag };
  // How it gives the log-probabilities of a text that it did not write.
  enum class Scoring { kNever, kPromptLogprobs, kGenerate, kTokenByToken };
  // A member of a request that keeps it from the cache. With no value, that is a new salt.
  struct Bypass {
    std::string_view name;
    std::string_view value{};
    std::string_view within{};  // The object that holds it, unless the request does.
  };

  std::string_view name;
  std::string_view owner{};  // What it calls itself in /v1/models.
  Bypass bypass{};
  Continuing continuing = Continuing::kNever;
  Rendering rendering = Rendering::kNever;
  Scoring scoring = Scoring::kNever;
  bool tokenizes = false;
  bool has_metrics = false;
  bool stores_responses = true;
  bool counts_prompts = true;      // Rightly, and whatever its cache holds.
  bool templates_prompts = false;  // Even those of completions.
  bool truncates_first = false;    // As in verify::Sampling.
  bool hides_nan = false;          // After one, it writes tokens with no text up to the limit.

  // These take any seed, and do not verify the reasoning that clients send back.
  [[nodiscard]] bool is_self_hosted() const { return continuing != Continuing::kNever; }
  [[nodiscard]] bool takes_a_salt() const { return !bypass.name.empty() && bypass.value.empty(); }
  [[nodiscard]] bool scores_in_one_prefill() const {
    return scoring == Scoring::kPromptLogprobs || scoring == Scoring::kGenerate;
  }
};

const Backend& generic_backend();

// Throws Error for any other name.
const Backend& backend_named(std::string_view name);

// `given`, unless that is generic and the list of models or the API tells more.
const Backend& backend_listing(Json models, const Backend& given);
const Backend& backend_serving(const Format& format, const Backend& given);

}  // namespace cled::serving

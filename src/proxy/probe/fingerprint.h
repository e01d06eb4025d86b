#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// What a replica makes of some prompts, and how replicas differ in that. docs/probes.md has the
// method.
namespace cled::proxy {

struct TokenOdds {
  std::string token;
  double logprob;
};

// The likeliest first tokens of an answer, in falling order.
using Odds = std::vector<TokenOdds>;

struct Fingerprint {
  // Both by the prompt. There are no odds if the server gives none.
  std::map<std::string, Odds> odds;
  std::map<std::string, std::string> answers;  // Short and greedy.
  bool has_nan = false;
  // The odds of an answer's later tokens, by all that came before. No baseline has them.
  std::map<std::string, Odds> later_odds{};
};

enum class Method { kLogprobs, kText };

// Over the prompts that both have: the mean of the largest move among the likeliest tokens, in
// nats, or the share of answers that differ. Empty if there are none. A larger move at any later
// token that both reach takes the mean's place.
std::optional<double> distance(const Fingerprint& one, const Fingerprint& other, Method method);

// "2.21 nats", or "75% of the answers".
std::string distance_text(double distance, Method method);

struct Baseline {
  std::string model;
  double noise = 0;  // Between the healthy replicas that it was taken from.
  Fingerprint print;
};

struct Comparison {
  enum class Standing {
    kAlike,
    kDiffers,    // From the baseline, or from the majority.
    kUndecided,  // From others, and there is no majority.
    kBroken,     // Its log-probabilities are not numbers.
  };

  struct Finding {
    Standing standing = Standing::kAlike;
    double distance = 0;
  };

  Method method = Method::kLogprobs;
  double noise = 0;
  double limit = 0;
  std::vector<Finding> findings;
  std::optional<std::size_t> typical;  // Of the majority, if there is one.
};

// Log-probabilities if all have them.
Method method_for(const std::vector<const Fingerprint*>& prints, const Baseline* baseline);

// With each other, or with the baseline unless it is null. `tolerance` is the least limit, in nats.
Comparison compare(const std::vector<const Fingerprint*>& prints, const Baseline* baseline,
                   double tolerance);

}  // namespace cled::proxy

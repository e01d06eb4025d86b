#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

// Could a healthy model have written these tokens? The lab, `cled verify` and the proxy all ask it
// here. docs/verify.md has the method.
namespace cled::verify {

// How the request chose its tokens. The defaults allow any token.
struct Sampling {
  double temperature = 1;  // 0 is greedy.
  double top_p = 1;
  std::size_t top_k = 0;  // 0 for no limit.
  double min_p = 0;
  bool truncates_first = false;  // top_p and min_p apply before the temperature, as in llama.cpp.
  bool reshaped = false;  // By a penalty, a bias or a grammar, which a scorer does not apply.
};

// How many of the likeliest tokens a scorer should give at each place. Servers allow 20.
inline constexpr std::size_t kAlternatives = 20;

// One token of an answer as a healthy model sees it, at temperature 1 and in nats.
struct Scored {
  double logprob = 0;
  std::size_t rank = 0;             // From 1, or 0 if the scorer does not say.
  std::vector<double> likeliest{};  // In falling order, and not empty.
  std::optional<double> served{};   // The log-probability that came with the answer.
};

// The most that a log-probability moves between healthy machines, unless a pool shows more.
inline constexpr double kNoiseLimit = 1;

struct Evidence {
  enum class Test {
    kExcluded,  // The sampler could not have chosen the token.
    kUnlikely,  // It could, but a run of tokens is too unlikely for chance.
    kMoved,     // The log-probability that came with it is not the scorer's.
  };

  Test test;
  std::size_t token;  // Where the answer went wrong.
  std::string words;  // They quote nothing of the answer.
};

// All that speaks against the answer, by place. Empty if a healthy model could have written it.
std::vector<Evidence> evidence_against(std::span<const Scored> tokens, const Sampling& sampling,
                                       double noise_limit = kNoiseLimit);

// Whether any test applies. Otherwise no evidence means nothing.
bool can_test(std::span<const Scored> tokens, const Sampling& sampling);

// The largest difference between a served log-probability and the scorer's, if any was served.
std::optional<double> largest_move(std::span<const Scored> tokens, const Sampling& sampling);

}  // namespace cled::verify

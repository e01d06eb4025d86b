#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "lab/runtime/model/sequence.h"

namespace cled::lab {

inline constexpr std::size_t kMaxBeams = 32;

// The names and meanings are those of transformers' generate().
struct Search {
  std::size_t max_new = 128;
  std::size_t min_length = 0;  // Counts the decoder's start token, or a chat model's prompt.
  std::size_t no_repeat_ngram_size = 0;

  std::size_t beams = 1;
  double length_penalty = 1;
  bool early_stopping = false;

  double temperature = 0;  // 0 is greedy.
  std::size_t top_k = 0;   // 0 is all.
  double top_p = 1;

  bool logprobs = false;  // Whether answers keep theirs. Beams keep none.
};

struct Answer {
  Tokens tokens;
  bool cut = false;   // By the limit on tokens.
  Tokens explored{};  // Sorted: what a beam search fed to the decoder along the way.
  // If tokens were lost or doubled on the way out, the step that generated each.
  std::vector<std::size_t> steps{};
  std::vector<float> logprobs{};  // Of each token, before the search's rules and settings.

  [[nodiscard]] std::size_t step_of(std::size_t token) const {
    return steps.empty() ? token : steps[token];
  }
};

// Generates each sequence to its end, all in one batch. Under beam search they are bare prompts.
std::vector<Answer> generate(const Model& model, const Search& search,
                             std::vector<Sequence> sequences);

}  // namespace cled::lab

#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "lab/runtime/model/forward.h"
#include "lab/runtime/search/search.h"

namespace cled::lab {

enum class Purpose { kAnswer, kTrials };

struct Prompt {
  Tokens tokens;
  std::uint64_t noise = 0;  // Seeds sampling.
  Purpose purpose = Purpose::kAnswer;
};

// The healthy run on one prompt.
struct Baseline {
  Prompt prompt;
  Answer answer{};
  // The rest is kept only for trials.
  Trace encoder{};
  Trace decoder{};              // Not under beam search.
  Sequence sequence{};          // After a pass over the answer.
  std::vector<float> losses{};  // Of each token, as regrets() sums them.
  float narrowest_lead = 0;     // Of any token over the next best; 0 unless the search is greedy.
};

// All in one batch.
std::vector<std::shared_ptr<const Baseline>> run_baselines(const Model& model, const Search& search,
                                                           std::vector<Prompt> prompts);

// The baseline's sequence, ready for a pass from `position` on that gives the logits of `answer`.
Sequence replay(const Baseline& baseline, const Tokens& answer, std::size_t position);

// An answer to a baseline's prompt that is not the baseline's own.
struct OtherAnswer {
  const Baseline* baseline;
  const Answer* answer;
};

// For each: the sum of its tokens' Chooser::shortfall() under the healthy model, less the healthy
// answer's own sum, and at least 0.
std::vector<float> regrets(const Model& model, const Search& search,
                           std::span<const OtherAnswer> answers);

}  // namespace cled::lab

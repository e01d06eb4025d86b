#pragma once

#include <vector>

#include "lab/study/classifiers.h"
#include "lab/study/corpus.h"

namespace cled::lab::study {

inline constexpr float kPaperThreshold = 0.5F;

// A row of the corpus, scored by a classifier that was not trained on it.
struct Scored {
  std::size_t row;
  float score;
};

std::vector<Scored> cross_validate(const Corpus& corpus, std::span<const training::Split> splits,
                                   const Learner& learn);

// The share of the erroneous texts of some sort that is flagged.
Estimate recall_among(const Corpus& corpus, std::span<const Scored> scored,
                      const std::function<bool(const Changed&)>& is_of_sort);

Estimate false_positive_rate(const Corpus& corpus, std::span<const Scored> scored);

// The paper's rates, and its Fig. 9 as far as there are healthy texts for it.
Json performance(const Corpus& corpus, std::span<const Scored> scored);

double auroc(const Corpus& corpus, std::span<const Scored> scored);

}  // namespace cled::lab::study

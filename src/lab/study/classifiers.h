#pragma once

#include <functional>
#include <span>

#include "forest/grow.h"

namespace cled::lab::study {

// From a text's features to a score in [0, 1].
using Classifier = std::function<float(std::span<const float> features)>;
// The rows hold both classes.
using Learner =
    std::function<Classifier(const forest::Samples& samples, std::span<const std::size_t> rows)>;

Learner forest_learner(const forest::Settings& settings, std::uint64_t seed);
// One tree with Table V's limits, on all the rows and features.
Learner tree_learner(std::uint64_t seed);
// Logistic regression with an L2 penalty of 1, on standardised features.
Learner linear_learner();

}  // namespace cled::lab::study

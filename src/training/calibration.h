#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "detector/model.h"
#include "training/dataset.h"

namespace cled::training {

// Quantiles that lean to the safe side: for each budget there is a 90% chance that at most that
// share of such healthy texts scores above its quantile. Throws Error if no budget is supported.
detail::Calibration calibrate(std::vector<float> healthy_scores);

// The same, and the budget holds whichever parts of the context a text comes with.
detail::Calibration calibrate_for_any_context(const Scores& scores);

// The model's trees with thresholds for these scores.
std::shared_ptr<const detail::DetectorModel> recalibrated(const detail::DetectorModel& model,
                                                          const Scores& scores);

// How many healthy texts it takes to support a budget.
std::size_t healthy_texts_for(double budget);

}  // namespace cled::training

#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "detector/model.h"
#include "training/scores.h"

namespace cled::training {

// Quantiles that lean to the safe side: for each budget there is a 90% chance that at most that
// share of such healthy texts scores above its quantile. Throws Error if no budget is supported.
detail::Calibration calibrate(std::vector<float> healthy_scores);

// The scorer with thresholds for these scores. The budget holds in each channel, and whichever
// parts of the context a text comes with. Where a channel has too few texts for a budget, its
// threshold is no lower than that of all the texts, nor than that of `earlier`. Texts that a rule
// is certain of are left out.
std::shared_ptr<const detail::DetectorModel> calibrated(
    detail::Scorer scorer, ChannelScores scores, const detail::DetectorModel* earlier = nullptr);

// How many healthy texts it takes to support a budget.
std::size_t healthy_texts_for(double budget);

}  // namespace cled::training

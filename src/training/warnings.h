#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "cled/detector.h"
#include "training/scores.h"

// What the user should hear of a new detector.
namespace cled::training {

std::vector<std::string> warnings_of_budgets(const Detector& detector);

// Those, and whether the texts behind it seem to hold faults.
std::vector<std::string> warnings_of_calibration(const Detector& detector, const Detector& original,
                                                 const ChannelScores& scores, std::size_t left_out);

}  // namespace cled::training

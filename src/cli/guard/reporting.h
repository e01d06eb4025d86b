#pragma once

#include <string>

#include "cled/detector.h"
#include "training/evaluation.h"

// What train, eval and calibrate say alike.
namespace cled::cli {

std::string evaluation_table(const training::Evaluation& evaluation);

// The members of a JSON object, without its braces.
std::string evaluation_json_members(const training::Evaluation& evaluation);

// Warns if the detector cannot keep the usual budgets, or can flag nothing within its default.
void warn_about_budgets(const Detector& detector);

}  // namespace cled::cli

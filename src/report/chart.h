#pragma once

#include "report/markup.h"
#include "report/summary.h"

namespace cled::report {

// The first round length of time, or round count, from `least` up.
double round_length(double least, bool is_time);

// The flagged share over time, above a strip for each replica or model. Empty without answers.
Markup chart_of(const Summary& summary);

// A share with its interval, beside the budget if that is given, on a scale from 0 to `most`.
Markup gauge_of(const Count& count, double budget, double most);

}  // namespace cled::report

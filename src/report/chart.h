#pragma once

#include "page/axis.h"
#include "page/markup.h"
#include "page/style.h"
#include "report/summary.h"

namespace cled::report {

using page::html;
using page::Markup;

// The flagged share over time, above a strip for each replica or model. Empty without answers.
Markup chart_of(const Summary& summary);

// A share with its interval, beside the budget if that is given, on a scale from 0 to `most`.
Markup gauge_of(const Count& count, double budget, double most);

}  // namespace cled::report

#pragma once

#include <string_view>

#include "page/axis.h"
#include "page/markup.h"
#include "page/style.h"
#include "report/summary.h"

namespace cled::report {

using page::html;
using page::Markup;

// The first round length of time, or round count, from `least` up. For plain numbers, which may be
// fractions, there is page::round_step().
double round_length(double least, bool is_time);

// The flagged share over time, above a strip for each replica or model. Empty without answers.
// With a `field`, the summary's times are that field's plain numbers, such as training steps.
Markup chart_of(const Summary& summary, std::string_view field = "");

// A share with its interval, beside the budget if that is given, on a scale from 0 to `most`.
Markup gauge_of(const Count& count, double budget, double most);

}  // namespace cled::report

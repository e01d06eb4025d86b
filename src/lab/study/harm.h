#pragma once

#include "lab/study/estimate.h"
#include "lab/study/experiments.h"

// The paper's section III in numbers: which bits and which weights matter.
namespace cled::lab::study {

// Figs. 4 and 6: how often each bit is 1, over the paper's matrices.
Json bit_means(const Model& model);

// Figs. 5 and 7, Table I and the critical bits.
Json harm_by_bit(const Campaigns& campaigns, Metric metric);

// By role and layer, with the paper's claim that W_Q, W_K and W_F1 matter little.
Json harm_by_place(const Results& results);

// Beyond the paper: by site and format, and by kind for faults of deployment.
Json harm_by_site(const Results& results, Metric metric);

// The score at each bit error rate, in each format.
Json harm_by_rate(const Results& results, Metric metric);

}  // namespace cled::lab::study

#pragma once

#include <vector>

#include "lab/study/estimate.h"
#include "lab/study/experiments.h"
#include "lab/study/kinds.h"

namespace cled::lab::study {

// An output that a fault changed.
struct Changed {
  std::size_t number;  // The fault's, in its campaign.
  Flip flip;
  Output output;
  Kind kind = Kind::kReworded;
};

// What a study's campaigns generated, in their own order.
struct Outputs {
  std::vector<Output> healthy;  // By input.
  std::vector<Changed> by_bit;  // With the 0-to-1 flips of Table I.
  std::vector<Changed> by_place;
  std::vector<Changed> by_site;  // With the faults of several bits, and stuck ones.
  std::vector<Changed> search;
  std::vector<Changed> texts;
};

// Throws Error.
Outputs read_outputs(const Campaigns& campaigns, const InputSource& inputs);

// Tables II and III: how many harmful outputs are of each kind, with the commonest text of each.
Json typical_outputs(const Outputs& outputs);

}  // namespace cled::lab::study

#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "forest/bins.h"
#include "forest/boosted.h"

namespace cled::forest {

// The windows of one text. Its label says that some of them are corrupted, but not which.
struct Bag {
  std::vector<std::uint8_t> binned;  // Row after row; at least one.
  bool corrupted = false;
  std::size_t early_rows = 0;  // If not 0, one of so many first rows should already tell.
};

struct BoostSettings {
  std::size_t stages = 1;
  std::uint32_t depth = 6;
  float learning_rate = 0.1F;
  float floor = -1000;  // A row that sinks below it teaches no more, and no stage has a lower one.
  // By feature: 1 if more of it may only raise the margin, -1 if only lower it. May be empty.
  std::vector<std::int8_t> directions{};
  // Of the rows that end as suspects, the share that a stage's floor may stop.
  double lost_share = 0.005;
};

// Gradient boosting on the logistic loss of bags, whose odds are pooled from their rows'. The
// number of threads changes nothing. Calls grown() after each stage.
Boosted boost(std::span<const Bag> bags, const Bins& bins, const BoostSettings& settings,
              std::uint64_t seed, const std::function<void()>& grown);

}  // namespace cled::forest

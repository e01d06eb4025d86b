#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "training/scores.h"

namespace cled::training {

inline constexpr std::array kRecomputationRates = {0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2};

// A point of the paper's Fig. 9: the share of corrupted texts caught by the lowest threshold that
// flags at most `recomputation` of these healthy ones.
struct Detection {
  double recomputation;
  double recall;
  bool resolved;  // False if there are too few healthy texts for that rate to allow one flag.
};

struct Evaluation {
  std::size_t healthy = 0;
  std::size_t corrupted = 0;
  float threshold = 0;
  double accuracy = 0;
  double recall = 0;
  double false_positive_rate = 0;
  double auroc = 0;
  std::vector<Detection> detection;

  [[nodiscard]] double false_negative_rate() const { return 1 - recall; }
};

// A score at or above `threshold` is flagged. Throws Error unless both classes have scores.
Evaluation evaluate(Scores scores, float threshold);

// The same, with each channel at its own threshold. The result names that of content.
Evaluation evaluate(const ChannelScores& scores, const Detector& detector,
                    const Sensitivity& sensitivity = {});

}  // namespace cled::training

#include "lab/study/held_out.h"

#include <array>
#include <memory>
#include <numeric>

#include "training/calibration.h"

namespace cled::lab::study {

std::vector<Detector> held_out_detectors(const Corpus& corpus, std::uint64_t seed) {
  const forest::Samples& samples = corpus.dataset.samples;
  std::vector<forest::Forest> forests;
  std::array<std::vector<float>, kFolds> healthy_scores_outside;
  for (const training::Split& split : corpus.unseen_splits()) {
    forests.push_back(forest::grow(samples, split.train, {}, seed));
    for (const std::size_t row : split.test) {
      for (std::size_t fold = 0; fold < kFolds && samples.corrupted[row] == 0; ++fold) {
        if (fold != (forests.size() - 1) / kFolds)
          healthy_scores_outside[fold].push_back(forests.back().predict(samples.row(row)));
      }
    }
  }
  std::vector<std::size_t> features(samples.feature_count);
  std::iota(features.begin(), features.end(), 0);
  std::vector<Detector> detectors;
  for (std::size_t i = 0; i < forests.size(); ++i) {
    detectors.emplace_back(std::make_shared<const detail::DetectorModel>(
        detail::DetectorModel{detail::WholeText{features, forests[i]},
                              training::calibrate(healthy_scores_outside[i / kFolds])}));
  }
  return detectors;
}

}  // namespace cled::lab::study

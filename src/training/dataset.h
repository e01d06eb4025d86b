#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "base/progress.h"
#include "cled/features.h"
#include "detector/model.h"
#include "forest/grow.h"
#include "records/stream.h"

namespace cled::training {

inline constexpr std::uint32_t kNoKey = std::numeric_limits<std::uint32_t>::max();

// A record's `group` and `input_id`, each numbered from 0.
struct Keys {
  std::uint32_t group = kNoKey;
  std::uint32_t input = kNoKey;
};

// Labelled texts as features; the texts themselves are not kept.
struct Dataset {
  forest::Samples samples;
  std::vector<Keys> keys;
};

struct Scores {
  std::vector<float> healthy;
  std::vector<float> corrupted;
};

enum class Unlabelled { kRefuse, kHealthy };

// Both throw Error at the first bad record: a result from part of the data would mislead.
Dataset read_dataset(const records::Source& source, FeatureSet set, const Progress& progress);
Scores read_scores(const records::Source& source, const detail::DetectorModel& model,
                   Unlabelled unlabelled, const Progress& progress);

// Throws Error unless there are texts of both classes.
void require_both_classes(std::size_t healthy, std::size_t corrupted);

}  // namespace cled::training

#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "base/progress.h"
#include "cled/features.h"
#include "detector/model.h"
#include "forest/grow.h"
#include "logs/stream.h"

namespace cled::training {

inline constexpr std::uint32_t kNoKey = std::numeric_limits<std::uint32_t>::max();

// A record's `group` and `input_id`, each numbered from 0.
struct Keys {
  std::uint32_t group = kNoKey;
  std::uint32_t input = kNoKey;
};

struct Example {
  std::string text;
  std::string prompt;
  Ending ending;
  std::optional<std::size_t> onset;
  bool needs_context = false;  // Its label would not hold without.
  Channel channel = Channel::kContent;
};

// Labelled texts. For the paper's set they are kept as features, and otherwise as examples.
struct Dataset {
  forest::Samples samples;
  std::vector<Keys> keys;
  std::vector<Example> examples{};
};

enum class Unlabelled { kRefuse, kHealthy };

// Throws Error, with no place.
bool is_corrupted(const records::Record& record, Unlabelled unlabelled);

// A row's label says that all its texts are healthy, or that its last one is corrupted.
bool has_own_label(const records::Record& record);

// Throws Error at the first bad record: a result from part of the data would mislead.
Dataset read_dataset(const logs::Source& source, FeatureSet set, const Progress& progress);

// Throws Error unless there are texts of both classes.
void require_both_classes(std::size_t healthy, std::size_t corrupted);

}  // namespace cled::training

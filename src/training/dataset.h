#pragma once

#include <array>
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
#include "records/stream.h"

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
};

// Labelled texts. For the paper's set they are kept as features, and otherwise as examples.
struct Dataset {
  forest::Samples samples;
  std::vector<Keys> keys;
  std::vector<Example> examples{};
};

// Only calibration needs to know how healthy texts score with less than they came with.
enum class Contexts { kAsGiven, kAlsoLess };

struct Scores {
  std::vector<float> healthy;
  std::vector<float> corrupted;
  // The healthy ones again: with no ending, with no prompt, and with neither. May be left empty.
  std::array<std::vector<float>, 3> with_less_context{};

  void add(const detail::Scorer& scorer, bool is_corrupted, std::string_view text,
           std::string_view prompt, const Ending& ending, Contexts contexts);
  void append(const Scores& more);
};

enum class Unlabelled { kRefuse, kHealthy };

// Both throw Error at the first bad record: a result from part of the data would mislead.
Dataset read_dataset(const records::Source& source, FeatureSet set, const Progress& progress);
Scores read_scores(const records::Source& source, const detail::Scorer& scorer,
                   Unlabelled unlabelled, Contexts contexts, const Progress& progress);

// Throws Error unless there are texts of both classes.
void require_both_classes(std::size_t healthy, std::size_t corrupted);

}  // namespace cled::training

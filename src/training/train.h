#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <variant>

#include "base/progress.h"
#include "detector/model.h"
#include "forest/grow.h"
#include "training/dataset.h"
#include "training/evaluation.h"
#include "training/windows.h"

namespace cled::training {

struct TrainOptions {
  std::uint64_t seed = 0;
  bool tune = false;  // Choose the settings by cross-validated recall instead of the usual ones.
  std::optional<logs::Source> held_out{};  // Takes the place of the held-out fifth.
};

// A random forest for the paper's features, and boosted trees over windows for all.
using Settings = std::variant<forest::Settings, WindowSettings>;

struct Trained {
  std::shared_ptr<const detail::DetectorModel> model;
  Settings settings;
  std::size_t trained_on = 0;
  std::size_t dropped = 0;  // Records whose group and input fell on different sides.
  Evaluation held_out;      // At the default budget.
};

// Holds out a fifth, and grows and calibrates a detector on the rest. The quantiles come from
// cross-validation, so each healthy text is scored by trees that never saw it and the held-out
// figures owe nothing to the threshold. With TrainOptions::held_out it learns from every text, and
// takes both the quantiles and the figures from those others. Throws Error if the data cannot be
// split.
Trained train(const Dataset& dataset, const TrainOptions& options, const Progress& progress);

// The settings that TrainOptions::tune would choose on these rows of the paper's features.
forest::Settings tune(const Dataset& dataset, std::span<const std::size_t> rows, std::uint64_t seed,
                      const Progress& progress);

}  // namespace cled::training

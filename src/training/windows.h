#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "base/progress.h"
#include "detector/model.h"
#include "training/dataset.h"

namespace cled::training {

struct WindowSettings {
  std::uint32_t depth = 6;
  std::size_t running_trees = 352;
  std::size_t closing_trees = 800;
};

// Learns from these rows of a dataset of FeatureSet::kAll, each with and without its context.
detail::Windowed fit_windows(const Dataset& dataset, std::span<const std::size_t> rows,
                             const WindowSettings& settings, std::uint64_t seed,
                             const Progress& progress);

}  // namespace cled::training

#include "forest/bins.h"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <limits>

#include "forest/boosted.h"

namespace cled::forest {
namespace {

// Sorted. No value keeps more than a small share, or a feature that is nearly always 0 would get
// no edges among its other values.
std::vector<float> thinned(std::vector<float> values) {
  std::ranges::sort(values, {}, ordinal);
  const std::size_t most = 1 + values.size() / (8 * Bins::kCount);
  std::vector<float> kept;
  for (const float value : values) {
    if (kept.size() < most || kept[kept.size() - most] != value) kept.push_back(value);
  }
  return kept;
}

}  // namespace

Bins::Bins(std::span<const float> sample, std::size_t feature_count)
    : edges_(feature_count * kCount, std::numeric_limits<std::uint32_t>::max()) {
  tbb::parallel_for(std::size_t{0}, feature_count, [&](std::size_t feature) {
    std::vector<float> column;
    for (std::size_t at = feature; at < sample.size(); at += feature_count)
      column.push_back(sample[at]);
    column = thinned(std::move(column));
    std::uint32_t* const edges = &edges_[feature * kCount];
    for (std::size_t i = 0, used = 0; i + 1 < kCount && !column.empty(); ++i) {
      const float value = column[i * column.size() / (kCount - 1)];
      const auto next = std::ranges::upper_bound(column, ordinal(value), {}, ordinal);
      if (next == column.end()) break;
      const std::uint32_t edge = ordinal(*next < 0 ? -0.0F : value + (*next - value) / 2);
      if (used == 0 || edge > edges[used - 1]) edges[used++] = edge;
    }
  });
}

void Bins::append(std::span<const float> row, std::vector<std::uint8_t>& binned) const {
  for (std::size_t feature = 0; feature < row.size(); ++feature) {
    std::size_t bin = 0;
    for (std::size_t step = kCount / 2; step > 0; step /= 2)
      bin += step * static_cast<std::size_t>(ordinal(row[feature]) > edge(feature, bin + step - 1));
    binned.push_back(static_cast<std::uint8_t>(bin));
  }
}

}  // namespace cled::forest

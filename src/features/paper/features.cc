#include "features/paper/features.h"

#include <numeric>

namespace cled::features::paper {

Values extract(std::string_view text) {
  Counts counts{text::scan(text), text::Tagger::builtin().count(text)};
  counts.tokens = std::accumulate(counts.tags.begin(), counts.tags.end(), std::size_t{0});
  Values values;
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = kFeatures[i].value(counts);
  return values;
}

std::optional<std::size_t> index_of(std::string_view name) {
  for (std::size_t i = 0; i < kFeatures.size(); ++i) {
    if (kFeatures[i].name == name) return i;
  }
  return std::nullopt;
}

}  // namespace cled::features::paper

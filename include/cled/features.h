#pragma once

#include <string_view>
#include <vector>

namespace cled {

enum class FeatureSet {
  kPaper,  // The 16 of the paper's Table IV, in its order.
  kAll,    // Those and, after them, any that later releases add.
};

struct FeatureValue {
  std::string_view name;  // Static storage. A name never changes its definition.
  float value;            // Always finite.
};

// Accepts any bytes. Thread-safe. docs/detectors.md defines each feature.
[[nodiscard]] std::vector<FeatureValue> extract_features(std::string_view text,
                                                         FeatureSet set = FeatureSet::kAll);

}  // namespace cled

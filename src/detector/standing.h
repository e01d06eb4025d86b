#pragma once

#include <cstddef>
#include <optional>

namespace cled::detail {

// How a stream's latest bytes look. A report remembers the worst of a text; this forgets it, so
// that a proxy can hold text back while it is in doubt, and let it go once it has recovered.
struct Standing {
  // The end of the latest window. Or, of JSON, where its last string ended.
  std::size_t judged = 0;
  float score = 0;       // That window's own.
  bool flagged = false;  // Its score reaches the threshold.
  bool strict = false;   // And the strict level.
  // It is far stranger than the text before it. A collapse shows so before it scores high.
  bool turns = false;
  // While a rule holds, the byte from which the text is certainly bad.
  std::optional<std::size_t> certain_from{};
};

}  // namespace cled::detail

#pragma once

#include <cstddef>
#include <optional>

namespace cled {

enum class FinishReason {
  kUnknown,
  kStop,    // The model ended the answer.
  kLength,  // A limit on tokens did.
};

// What the server says of a finished answer. Later releases may append members.
struct Ending {
  // Behind this very text: leave it out if the count includes reasoning that the text does not.
  std::optional<std::size_t> tokens{};
  FinishReason finish_reason = FinishReason::kUnknown;

  bool operator==(const Ending&) const = default;
};

}  // namespace cled

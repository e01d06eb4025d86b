#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "cled/detector.h"
#include "features/window.h"

namespace cled::detail {

struct WindowReason {
  std::string_view kind;
  features::Span span;
};

struct Occasion {
  bool last;         // The window ends the text.
  bool has_reason;   // An earlier window gave one.
  bool of_format_2;  // Such detectors keep the reasons that they gave.
};

// What is wrong in a flagged window. Gives nothing only if the text has a reason already.
std::optional<WindowReason> reason_in(const features::Window& window, Occasion occasion);

// Adds one, or widens one that says the same. Their number stays bounded.
void add_reason(std::string_view kind, features::Span span, std::vector<Reason>& reasons);

}  // namespace cled::detail

#pragma once

#include <span>
#include <string_view>

#include "logs/answers.h"

namespace cled::logs {

struct Layout {
  std::string_view name;   // For --layout.
  std::string_view title;  // For messages.
  // Adds the answers of a row. For one of another layout, it adds nothing and gives false. Null
  // for the layout of a file that has no rows.
  bool (*read)(Json row, Answers& answers);
};

// In the order in which they are tried.
std::span<const Layout> layouts();
// Null for no name. Throws Error for one that is not known.
const Layout* layout_named(std::string_view name);

// Null if the row has no known layout, or not the one that is `forced`. Each row is recognised by
// itself, so a file may be cut anywhere. Throws UnknownRow if its reply cannot be found.
const Layout* read_row(Json row, Answers& answers, const Layout* forced = nullptr);
bool has_known_layout(Json row);

}  // namespace cled::logs

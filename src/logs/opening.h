#pragma once

#include <memory>

#include "logs/files.h"
#include "logs/rows.h"

namespace cled::logs {

struct OpenFile {
  records::LineReader input;
  std::shared_ptr<const Shape> shape{};
  std::unique_ptr<RowReader> rows{};
};

// Tells a file's form from its name, the options and its start. Throws Error.
OpenFile open_rows(const ListedFile& file, const Source& source);

}  // namespace cled::logs

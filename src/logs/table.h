#pragma once

#include <memory>
#include <string_view>

#include "logs/rows.h"

// CSV and TSV, as spreadsheets and programs save them.
namespace cled::logs {

// Reads the header into the shape. With `if_known`, it is null, and nothing is taken from the
// input, unless there is a column for the text. A table of a recording's segments is one text.
std::unique_ptr<RowReader> table_reader(records::LineReader& input, const Source& source,
                                        bool if_known, Shape& shape);

// Whether a text begins with a header, and has only rows that fit it, in a known layout.
bool is_known_table(std::string_view start, bool is_all);

}  // namespace cled::logs

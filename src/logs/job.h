#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "logs/parser.h"
#include "logs/stream.h"

namespace cled::logs {

// A run of one file's rows, on its way from the reading through the work to the account.
struct Job {
  struct Problem {
    std::string message;
    bool is_unknown_row;  // It may be no row of a log at all.
  };

  std::shared_ptr<const Shape> shape;  // Null if the file could not be opened.
  Rows rows;
  std::size_t rows_before = 0;
  std::uint64_t bytes_read = 0;  // Of all files so far.
  bool ends_file = false;
  std::string fatal;  // What ended the file early.

  std::unique_ptr<Batch> batch;
  Totals totals;
  std::size_t understood = 0;
  std::vector<Problem> problems;
  FieldSet found;
  std::vector<std::string> field_names;  // Only if some were missed.

  // Passes the rows of the share to the batch.
  void run(const RowParser& parser, Share share);
};

}  // namespace cled::logs

#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "logs/row_writer.h"
#include "logs/stream.h"

// `cled check --keep FILE --drop FILE`.
namespace cled::cli {

struct SortedRows {
  std::shared_ptr<const logs::Shape> shape;
  std::vector<std::string> kept;
  std::vector<std::string> dropped;

  void add(const logs::Row& row, bool corrupted);
};

// Every method throws Error.
class Sorting {
 public:
  // Either name may be empty.
  Sorting(const std::string& keep, const std::string& drop, const logs::Source& source);

  [[nodiscard]] bool is_wanted() const { return keep_ || drop_; }
  void add(const SortedRows& rows);
  // Writes nothing if part of the input was not read: such a data set would pass for the whole.
  void finish(const logs::Totals& totals);

 private:
  std::optional<logs::RowWriter> keep_;
  std::optional<logs::RowWriter> drop_;
};

}  // namespace cled::cli

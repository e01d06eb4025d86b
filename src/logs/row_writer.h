#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "logs/rows.h"
#include "records/writer.h"

namespace cled::logs {

// Writes some of the input's rows unchanged, with the header or the brackets that their form needs.
// The file appears whole or not at all. Every method throws Error.
class RowWriter {
 public:
  // It refuses to replace one of the source's files.
  RowWriter(const std::string& file, const Source& source);

  // Fixes the form by the first shape, and refuses later ones that do not fit it.
  void expect(const std::shared_ptr<const Shape>& shape);
  void write(std::string_view row);
  void commit();

  [[nodiscard]] const std::string& file() const { return file_; }
  [[nodiscard]] std::size_t rows() const { return rows_; }

 private:
  void begin();

  std::string file_;
  records::LineWriter out_;
  std::shared_ptr<const Shape> shape_;
  Form form_ = Form::kJsonLines;
  bool in_array_ = false;
  bool line_is_open_ = false;
  std::size_t rows_ = 0;
};

}  // namespace cled::logs

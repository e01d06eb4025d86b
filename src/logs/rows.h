#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "logs/source.h"
#include "records/line_reader.h"

// Cutting a file into rows, which is done on one thread. Understanding them is done on all.
namespace cled::logs {

enum class Form { kText, kLines, kJsonLines, kJsonValues, kTable };

// What the rows of one file have in common.
struct Shape {
  std::string file;
  Form form = Form::kText;
  bool in_folder = false;
  bool in_array = false;  // Of kJsonValues: they are items, and not one value after another.
  bool has_byte_order_mark = false;
  // Of a table.
  std::string head{};  // As it was written, with whatever stands above the header.
  std::vector<std::string> columns{};
  char separator = ',';
};

struct Rows {
  struct Span {
    std::size_t start;
    std::size_t size;  // With its line end.
    std::size_t number;
    std::size_t cells_end = 0;  // Of a table: its cells follow those of the row before.
  };

  std::string bytes;
  std::vector<Span> spans;
  std::vector<std::string> cells;
};

class RowReader {
 public:
  virtual ~RowReader() = default;
  // False at the end. Throws Error, with the place, for what ends the file.
  virtual bool next(records::LineReader& input, Rows& rows) = 0;
};

// Finds the values of a JSON text, or the items of its arrays, without parsing them.
class JsonSplitter {
 public:
  explicit JsonSplitter(bool opens_arrays) : opens_arrays_(opens_arrays) {}

  // The next whole value. `text` may have grown since the last call.
  std::optional<std::string_view> next(std::string_view text);
  // How much of the text it is done with, which the caller then drops.
  std::size_t release();
  [[nodiscard]] std::size_t depth() const { return depth_; }
  [[nodiscard]] bool unfinished() const { return start_.has_value() || in_array_; }

 private:
  bool skip_string(std::string_view text);

  bool opens_arrays_;
  bool in_array_ = false;
  bool in_string_ = false;
  std::size_t depth_ = 0;
  std::size_t at_ = 0;
  std::optional<std::size_t> start_;
};

std::unique_ptr<RowReader> text_reader();
std::unique_ptr<RowReader> subtitle_reader();
std::unique_ptr<RowReader> line_reader();
std::unique_ptr<RowReader> value_reader(bool opens_arrays);
}  // namespace cled::logs

#include "logs/row_writer.h"

#include <fmt/core.h>

#include <filesystem>

#include "base/utf8.h"
#include "cled/error.h"
#include "logs/files.h"

namespace cled::logs {
namespace {

bool holds_json(Form form) { return form == Form::kJsonLines || form == Form::kJsonValues; }
bool ends_its_line(std::string_view row) { return row.ends_with('\n') || row.ends_with('\r'); }

}  // namespace

RowWriter::RowWriter(const std::string& file, const Source& source) : file_(file), out_(file) {
  for (const char* extension : {".zst", ".zstd", ".xz", ".bz2", ".parquet", ".arrow", ".xlsx"}) {
    if (records::has_extension(file, extension)) {
      throw Error(fmt::format("{}: cannot write {} files; leave that out of the name, or use .gz",
                              file, extension));
    }
  }
  refuse_to_replace_input(file, source);
}

void RowWriter::begin() {
  const Named name = named(file_);
  const bool names_json = name == Named::kJsonLines || name == Named::kJson;
  const bool names_table = name == Named::kCsv || name == Named::kTsv;
  if ((names_json && !holds_json(shape_->form)) || (names_table && holds_json(shape_->form))) {
    throw Error(fmt::format("{}: rows are written as they are in {}; give it the same extension",
                            file_, shape_->file));
  }
  form_ = name == Named::kJsonLines ? Form::kJsonLines : shape_->form;
  in_array_ = form_ == Form::kJsonValues && shape_->in_array;
  // Spreadsheets need the mark, and readers of JSON refuse it.
  if (form_ == Form::kTable && shape_->has_byte_order_mark) out_.append(kByteOrderMark);
  out_.append(in_array_ ? "[" : shape_->head);
  line_is_open_ = !shape_->head.empty() && !ends_its_line(shape_->head);
}

void RowWriter::expect(const std::shared_ptr<const Shape>& shape) {
  if (shape->form == Form::kText) {
    throw Error(
        fmt::format("{}: it is one text, and has no rows to keep or drop; pass --lines, "
                    "--jsonl or --text-field",
                    shape->file));
  }
  if (!shape_) {
    shape_ = shape;
    return begin();
  }
  const bool fits = holds_json(shape->form)
                        ? holds_json(form_)
                        : shape->form == form_ && shape->columns == shape_->columns &&
                              shape->separator == shape_->separator;
  if (!fits) {
    throw Error(
        fmt::format("{}: its rows cannot share a file with those of {}, since the form or "
                    "the columns differ; check it by itself",
                    shape->file, shape_->file));
  }
}

void RowWriter::write(std::string_view row) {
  if (in_array_) {
    out_.append(rows_++ == 0 ? "\n" : ",\n");
    return out_.append(row);
  }
  ++rows_;
  if (line_is_open_) out_.append("\n");
  line_is_open_ = !ends_its_line(row);
  // Within an indented value, line ends are only white space.
  while (form_ == Form::kJsonLines && row.find('\n') < row.size() - 1) {
    const std::string_view line = row.substr(0, row.find('\n'));
    out_.append(line.substr(0, line.find_last_not_of('\r') + 1));
    row.remove_prefix(line.size() + 1);
  }
  out_.append(row);
}

void RowWriter::commit() {
  out_.append(in_array_ ? "\n]\n" : line_is_open_ ? "\n" : "");
  out_.commit();
}

}  // namespace cled::logs

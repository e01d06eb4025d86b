#include "logs/opening.h"

#include <fmt/core.h>

#include "base/blanks.h"
#include "cled/error.h"
#include "logs/layouts.h"
#include "logs/outputs.h"
#include "logs/subtitles.h"
#include "logs/table.h"

namespace cled::logs {
namespace {

// Until `enough` holds of what is buffered, or the file or the limit ends.
template <typename Enough>
std::string_view read_until(records::LineReader& input, Enough enough) {
  while (!enough(input.buffered()) && input.buffered().size() <= records::kMaxLineBytes &&
         input.read_more()) {
  }
  return input.buffered();
}

std::string_view first_value(records::LineReader& input, bool opens_arrays) {
  JsonSplitter splitter(opens_arrays);
  std::optional<std::string_view> value;
  read_until(input,
             [&](std::string_view text) { return (value = splitter.next(text)).has_value(); });
  return value.value_or("");
}

template <typename Test>
bool is_json_that(std::string_view json, Test test) try {
  return test(records::JsonDocument(json).root());
} catch (const Error&) {
  return false;
}

// No array goes on so, and one bad line must not cost all the others.
bool second_line_begins_a_row(std::string_view text) {
  std::string_view first = text.substr(0, text.find('\n'));
  if (!from_first_word(text.substr(first.size())).starts_with('{')) return false;
  first = first.substr(0, first.find_last_not_of(kWhiteSpace) + 1);
  return !first.ends_with('[') && !first.ends_with(',');
}

// Reads no further than the first row, since a pipe may have no more for a long time.
void find_json_form(records::LineReader& input, bool named_as_lines, Shape& shape) {
  shape.form = Form::kJsonLines;
  const std::string_view start = from_first_word(input.buffered());
  if (second_line_begins_a_row(start) && (named_as_lines || start.starts_with('['))) return;
  const std::string_view rest = from_first_word(start.substr(start.empty() ? 0 : 1));
  if (start.starts_with('[') &&
      (rest.empty() || rest[0] == '{' || rest[0] == '[' || rest[0] == ']')) {
    shape.form = Form::kJsonValues;
    shape.in_array = !is_json_that(first_value(input, true), [](Json item) {
      return is_turn(item) && format_of(item) == nullptr;
    });
    // Each array is a conversation then, and those may stand one a line.
    if (!shape.in_array && first_value(input, false).find('\n') == std::string_view::npos)
      shape.form = Form::kJsonLines;
  } else if (start.starts_with('{')) {
    const bool indented =
        start.substr(0, start.size() - rest.size()).find('\n') != std::string_view::npos;
    if (named_as_lines && !indented) return;
    const std::string_view value = first_value(input, false);
    if (value.find('\n') != std::string_view::npos &&
        (indented || is_json_that(value, [](Json) { return true; }))) {
      shape.form = Form::kJsonValues;
    }
  }
}

// One of its first values is in a known layout, or two are objects. An answer is hardly such a
// text.
bool starts_with_rows(std::string_view text, const Shape& shape) {
  constexpr int kRowsToTry = 100;
  int objects = 0;
  JsonSplitter splitter(shape.in_array);
  std::string_view lines = text;
  for (int tried = 0; tried < kRowsToTry && !lines.empty(); ++tried) {
    std::string_view row = lines.substr(0, lines.find('\n'));
    if (shape.form == Form::kJsonValues) {
      row = splitter.next(text).value_or("");
    } else {
      lines.remove_prefix(std::min(lines.size(), row.size() + 1));
    }
    if (is_json_that(row, [&](Json value) {
          return has_known_layout(value) ||
                 (value.is_object() && !shape.in_array && ++objects == 2);
        }))
      return true;
  }
  return false;
}

[[noreturn]] void refuse_columns(const std::string& file) {
  throw Error(fmt::format(
      "{}: this program does not read Parquet or Arrow; cled.scan and cled.write_report in Python "
      "do, or save it as JSON Lines",
      file));
}

void refuse_binary_tables(const std::string& file, std::string_view start) {
  if (start.starts_with("PAR1\x15") || start.starts_with(std::string_view("ARROW1\0\0", 8)))
    refuse_columns(file);
  if (start.starts_with("PK\x03\x04") || start.starts_with("\xd0\xcf\x11\xe0")) {
    throw Error(fmt::format(
        "{}: it is a workbook or a zip archive; save the sheet as CSV, or unpack it", file));
  }
}

std::unique_ptr<RowReader> json_reader(const Shape& shape) {
  return shape.form == Form::kJsonLines ? line_reader() : value_reader(shape.in_array);
}

// For standard input, and for a file whose name says nothing.
std::unique_ptr<RowReader> guess_reader(records::LineReader& input, const Source& source,
                                        Shape& shape) {
  constexpr std::size_t kSampleBytes = 1 << 20;
  const std::string_view start = from_first_word(input.buffered());
  const bool is_json = start.starts_with('{') || start.starts_with('[');
  const bool wants_rows = source.others == Others::kRowsIfAny;
  if (is_json) find_json_form(input, false, shape);
  if (is_json && (wants_rows || starts_with_rows(input.buffered(), shape)))
    return json_reader(shape);
  // Only now is a pipe waited for.
  const std::size_t seen = input.buffered().size();
  const std::string_view sample =
      read_until(input, [](std::string_view text) { return text.size() >= kSampleBytes; });
  if (is_json && sample.size() > seen && starts_with_rows(sample, shape)) return json_reader(shape);
  if (wants_rows || is_known_table(sample, sample.size() < kSampleBytes)) {
    if (auto table = table_reader(input, source, true, shape)) return table;
  }
  shape.form = Form::kText;
  return are_subtitles(sample) ? subtitle_reader() : text_reader();
}

std::unique_ptr<RowReader> choose_reader(records::LineReader& input, Named name,
                                         const Source& source, Shape& shape) {
  if (source.layout == "text") return text_reader();
  if (name != Named::kJsonLines && source.others == Others::kLines) {
    shape.form = Form::kLines;
    return line_reader();
  }
  const bool is_table = name == Named::kCsv || name == Named::kTsv;
  const bool is_told = source.fields.any() || !source.layout.empty();
  if (source.layout == "subtitles" ? !is_table : name == Named::kSubtitles && !is_told) {
    if (are_subtitles(read_until(input, [](std::string_view text) { return text.size() > 256; })) ||
        from_first_word(input.buffered()).empty())
      return subtitle_reader();
    if (auto table = table_reader(input, source, true, shape)) return table;
    throw Error(
        shape.file +
        ": it begins as neither SRT nor WebVTT does; if it is one text, pass --layout text");
  }
  const std::string_view start = from_first_word(input.buffered());
  if (name != Named::kJsonLines && source.others != Others::kRecords) {
    if (!is_told && (name == Named::kNothing || name == Named::kProse))
      return guess_reader(input, source, shape);
    shape.separator = name == Named::kTsv ? '\t' : ',';
    if (is_table || (!start.starts_with('{') && !start.starts_with('[') &&
                     (is_told || is_known_table(start, false)))) {
      if (auto table = table_reader(input, source, !is_table, shape)) return table;
    }
  }
  find_json_form(input, name == Named::kJsonLines || shape.file == records::kStandardInput, shape);
  return json_reader(shape);
}

}  // namespace

OpenFile open_rows(const ListedFile& file, const Source& source) {
  if (!file.error.empty()) throw Error(file.error);
  const records::ReadBytes supplied = source.open ? source.open(file.name) : nullptr;
  OpenFile opened{records::LineReader(file.name, supplied, source.first_line)};
  Named name = named(file.name);
  if (name == Named::kColumns) {
    if (!supplied) refuse_columns(file.name);
    name = Named::kJsonLines;
  }
  std::size_t blank = 0;
  refuse_binary_tables(file.name, read_until(opened.input, [&blank](std::string_view text) {
                         const std::size_t from = std::exchange(blank, text.size());
                         return text.find_first_not_of(kWhiteSpace, from) != std::string_view::npos;
                       }));
  Shape shape{.file = file.name,
              .in_folder = file.in_folder,
              .has_byte_order_mark = opened.input.had_byte_order_mark()};
  opened.rows = choose_reader(opened.input, name, source, shape);
  opened.shape = std::make_shared<const Shape>(std::move(shape));
  return opened;
}

}  // namespace cled::logs

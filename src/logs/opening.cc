#include "logs/opening.h"

#include <fmt/core.h>

#include "cled/error.h"
#include "logs/layouts.h"

namespace cled::logs {
namespace {

constexpr std::string_view kWhiteSpace = " \t\r\n";

std::string_view from_first_word(std::string_view text) {
  return text.substr(std::min(text.size(), text.find_first_not_of(kWhiteSpace)));
}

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

bool starts_with_known_rows(records::LineReader& input, const Shape& shape) {
  constexpr int kRowsToTry = 100;
  int tried = 0;
  const auto is_known = [&tried](std::string_view row) {
    return ++tried <= kRowsToTry && is_json_that(row, has_known_layout);
  };
  if (shape.form == Form::kJsonValues) {
    JsonSplitter splitter(shape.in_array);
    while (const auto value = splitter.next(input.buffered()))
      if (is_known(*value)) return true;
    return tried == 0 && !splitter.unfinished();  // An empty array.
  }
  for (std::string_view rest = input.buffered(); !rest.empty() && tried < kRowsToTry;) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    if (is_known(line)) return true;
    rest.remove_prefix(std::min(rest.size(), line.size() + 1));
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

// For a file that neither its name nor a flag explains.
std::unique_ptr<RowReader> guess_reader(records::LineReader& input, Named name,
                                        const Source& source, Shape& shape) {
  const std::string_view start = from_first_word(input.buffered());
  const bool start_is_json = start.starts_with('{') || start.starts_with('[');
  const bool may_be_json = start_is_json || name == Named::kLog || name == Named::kJson;
  if (may_be_json) find_json_form(input, false, shape);
  const bool known = may_be_json && starts_with_known_rows(input, shape);
  const bool stays_text = source.others == Others::kGuess &&
                          (name == Named::kProse || shape.file == records::kStandardInput);
  if (known && !stays_text) return json_reader(shape);
  if (source.others == Others::kRowsIfAny && !shape.in_folder) {
    if (start_is_json) return json_reader(shape);  // Its error will list the fields.
    if (auto table = table_reader(input, source.fields, true, shape)) return table;
  }

  const auto note = [&](std::string_view text) {
    if (source.on_note) source.on_note(fmt::format("{}: {}", shape.file, text));
  };
  if (shape.in_folder) {
    note("skipped, since it is in no known layout");
    return nullptr;
  }
  if (known) {
    note("judged as one text, though it looks like records; pass --jsonl to read those");
  } else if (name == Named::kJson || name == Named::kLog) {
    note(
        "judged as one text, since it is in no known layout; if it holds records, point "
        "--text-field at their text");
  }
  shape.form = Form::kText;
  return text_reader();
}

std::unique_ptr<RowReader> choose_reader(records::LineReader& input, Named name,
                                         const Source& source, Shape& shape) {
  if (name != Named::kJsonLines && source.others == Others::kLines) {
    shape.form = Form::kLines;
    return line_reader();
  }
  const std::string_view start = from_first_word(input.buffered());
  if (name != Named::kJsonLines && source.others != Others::kRecords) {
    const bool is_table = name == Named::kCsv || name == Named::kTsv;
    if (!is_table && !source.fields.any()) return guess_reader(input, name, source, shape);
    shape.separator = name == Named::kTsv ? '\t' : ',';
    if (is_table || (!start.starts_with('{') && !start.starts_with('['))) {
      if (auto table = table_reader(input, source.fields, !is_table, shape)) return table;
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

// CSV and TSV, as spreadsheets and programs save them.
#include <csv.h>
#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <utility>

#include "base/utf8.h"
#include "cled/error.h"
#include "logs/rows.h"
#include "records/json_document.h"

namespace cled::logs {
namespace {

constexpr std::size_t kMostColumns = 16'384;  // As in a spreadsheet.

struct Dialect {
  char separator;
  bool quotes = true;
  bool padded = false;  // A space follows each separator.
};

// libcsv, stopped at the end of each row so that the row's own bytes are known.
class CsvParser {
 public:
  enum class Result { kRow, kNeedsMore, kBadQuote };

  explicit CsvParser(Dialect dialect) {
    csv_init(&parser_, kOptions);
    csv_set_delim(&parser_, dialect.separator);
    csv_set_quote(&parser_, dialect.quotes ? '"' : 0xFF);  // UTF-8 has no such byte.
    if (!dialect.padded) csv_set_space_func(&parser_, [](unsigned char) { return 0; });
    csv_set_blk_size(&parser_, 1 << 16);
  }
  CsvParser(const CsvParser&) = delete;
  CsvParser& operator=(const CsvParser&) = delete;
  ~CsvParser() { csv_free(&parser_); }

  // Moves `at` on. With `is_all`, the text ends the file.
  Result next_row(std::string_view text, std::size_t& at, bool is_all) {
    if (std::exchange(ended_, false)) cells.clear();
    while (at < text.size() && !ended_) {
      std::size_t end = at;
      while (end < text.size() && text[end] != '\n' && text[end] != '\r') ++end;
      // A CR may be half of a line end.
      if (!is_all && end + 1 == text.size() && text[end] == '\r') return Result::kNeedsMore;
      end = std::min(text.size(), end + (text.substr(end).starts_with("\r\n") ? 2 : 1));
      while ((at += feed(text.substr(at, end - at))) < end) {
        if (parser_.quoted != 0) return Result::kBadQuote;
        // Spreadsheets take a quotation mark within a bare cell for what it is.
        csv_set_opts(&parser_, 0);
        at += feed(text.substr(at, 1));
        csv_set_opts(&parser_, kOptions);
      }
    }
    if (!ended_ && is_all && csv_fini(&parser_, add_cell, end_row, this) != 0)
      return Result::kBadQuote;
    return ended_ ? Result::kRow : Result::kNeedsMore;
  }

  std::vector<std::string> cells;

 private:
  static constexpr unsigned char kOptions = CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL;

  std::size_t feed(std::string_view bytes) {
    return csv_parse(&parser_, bytes.data(), bytes.size(), add_cell, end_row, this);
  }

  static void add_cell(void* bytes, std::size_t size, void* self) {
    std::vector<std::string>& cells = static_cast<CsvParser*>(self)->cells;
    if (cells.size() > kMostColumns) return;
    std::string& cell = cells.emplace_back();
    // Windows also changes the line ends within a cell.
    for (std::string_view rest(static_cast<const char*>(bytes), size); !rest.empty();) {
      const std::size_t end = std::min(rest.find("\r\n"), rest.size());
      cell += rest.substr(0, end);
      rest.remove_prefix(std::min(end + 1, rest.size()));
    }
  }

  static void end_row(int /*character*/, void* self) {
    static_cast<CsvParser*>(self)->ended_ = true;
  }

  csv_parser parser_{};
  bool ended_ = false;
};

bool is_blank_cell(const std::string& cell) {
  return cell.find_first_not_of(" \t") == std::string::npos;
}

// "Finish Reason " and "finish_reason" are alike.
std::string plain_name(std::string_view name) {
  std::string plain;
  for (const unsigned char c : name)
    if (c != ' ' && c != '_' && c != '-' && c != '"') plain += static_cast<char>(std::tolower(c));
  return plain;
}

class ColumnNames {
 public:
  explicit ColumnNames(const Fields& fields) : text_is_named(!fields[Field::kText].empty()) {
    for (const std::string& pointer : fields)
      if (!pointer.empty()) known_.emplace_back(records::JsonPointer(pointer).first_name());
    if (text_is_named) of_texts_ = {known_.front()};
    known_.insert(known_.end(), of_texts_.begin(), of_texts_.end());
    known_.insert(known_.end(), kFieldNames.begin(), kFieldNames.end());
    for (const char* name :
         {"label", "group", "input_id", "onset", "needs_context", "channel", "cut", "error",
          "timestamp", "upstream", "input", "type", "level", "role"}) {
      known_.emplace_back(name);
    }
  }

  [[nodiscard]] bool has_text(const std::vector<std::string>& header) const {
    return std::ranges::any_of(header, [this](const std::string& cell) {
      return std::ranges::count(of_texts_, plain_name(cell), plain_name) > 0;
    });
  }

  // With those that we know spelt as we look for them.
  [[nodiscard]] std::vector<std::string> of(std::vector<std::string> header) const {
    for (const std::string& name : known_) {
      if (std::ranges::count(header, name) > 0) continue;
      const auto alike = std::ranges::find_if(header, [&](const std::string& cell) {
        return plain_name(cell) == plain_name(name) && std::ranges::count(known_, cell) == 0;
      });
      if (alike != header.end()) *alike = name;
    }
    return header;
  }

  const bool text_is_named;

 private:
  std::vector<std::string> known_;
  std::vector<std::string> of_texts_ = {"text",    "messages", "conversations", "conversation",
                                        "output",  "response", "choices",       "content",
                                        "message", "result",   "attributes"};
};

struct Header {
  Dialect dialect;
  std::vector<std::string> cells{};
  std::size_t end = 0;
  bool has_text = false;

  [[nodiscard]] std::ptrdiff_t filled() const {
    return std::ranges::count_if(cells, std::not_fn(is_blank_cell));
  }
  // Where no name is known, a sentence's commas must not outvote the header.
  [[nodiscard]] auto merit() const {
    constexpr std::size_t kLongestName = 40;
    const bool has_names = std::ranges::all_of(cells, [](const std::string& cell) {
      return cell.size() <= kLongestName && !cell.ends_with('.');
    });
    return std::pair(has_text,
                     has_text || has_names ? filled() : std::min<std::ptrdiff_t>(filled(), 1));
  }
};

// A title may stand above it, but no row as full as it is: it would then be a row of data.
Header find_header(std::string_view start, bool is_all, Dialect dialect, const ColumnNames& names) {
  constexpr int kMostRowsAbove = 20;
  CsvParser parser(dialect);
  Header best{dialect};
  std::ptrdiff_t fullest = 0;
  std::size_t at = 0;
  for (int row = 0; row <= kMostRowsAbove && !best.has_text; ++row) {
    if (parser.next_row(start, at, is_all) != CsvParser::Result::kRow) break;
    const Header header{dialect, parser.cells, at, names.has_text(parser.cells)};
    const bool may_follow =
        fullest <= 1 || header.filled() > fullest || (header.has_text && names.text_is_named);
    if (may_follow && header.merit() > best.merit()) best = header;
    fullest = std::max(fullest, header.filled());
  }
  return best;
}

bool quotes_are_sound(std::string_view start, bool is_all, char separator) {
  CsvParser parser({separator});
  CsvParser::Result result = CsvParser::Result::kRow;
  for (std::size_t at = 0; result == CsvParser::Result::kRow;)
    result = parser.next_row(start, at, is_all);
  return result != CsvParser::Result::kBadQuote;
}

std::size_t lines_in(std::string_view text) {
  const auto feeds = std::ranges::count(text, '\n');
  return feeds > 0 ? feeds : std::ranges::count(text, '\r');
}

bool is_utf8(std::string_view text) {
  for (std::size_t at = 0; at < text.size();) {
    const CodePoint point = (text[at] & 0x80) == 0 ? CodePoint{0, 1} : decode_utf8(text, at);
    if (!point.valid()) return false;
    at += point.size;
  }
  return true;
}

class TableReader final : public RowReader {
 public:
  TableReader(Dialect dialect, std::size_t columns, std::size_t line)
      : parser_(dialect), columns_(columns), line_(line) {}

  bool next(records::LineReader& input, Rows& rows) override {
    while (problem_.empty() && rows.spans.empty()) {
      const std::size_t done = add_rows(input.buffered(), rows);
      if (done > 0) rows.bytes = input.take(done).bytes;
      at_ -= done;
      if (!rows.spans.empty() || !problem_.empty() || ended_) break;
      if (input.buffered().size() > records::kMaxLineBytes) {
        problem_ = fmt::format("the row is longer than the limit of {} MiB; close its quotation",
                               records::kMaxLineBytes >> 20);
      }
      ended_ = !input.read_more();
    }
    if (rows.spans.empty() && !problem_.empty())
      throw Error(fmt::format("{}:{}: {}. The rest was not read", input.name(), line_, problem_));
    return !rows.spans.empty();
  }

 private:
  // Gives where the last whole row ends.
  std::size_t add_rows(std::string_view text, Rows& rows) {
    for (std::size_t start = 0;; start = at_) {
      const CsvParser::Result result = parser_.next_row(text, at_, ended_);
      const std::string_view row = text.substr(start, at_ - start);
      if (result == CsvParser::Result::kBadQuote) {
        problem_ =
            "a quoted cell is not closed, or goes on after its quotation mark; write \"\" "
            "for such a mark within a cell";
      } else if (result == CsvParser::Result::kRow && !is_utf8(row)) {
        // Otherwise each accent of a spreadsheet's older encoding would pass for the model's fault.
        problem_ = "the row is not UTF-8; save the file as \"CSV UTF-8\"";
      }
      if (result != CsvParser::Result::kRow || !problem_.empty()) return start;
      std::vector<std::string>& cells = parser_.cells;
      // With one column, "" is a blank answer. With more, spreadsheets save empty rows so.
      if (columns_ == 1 && cells.size() == 1 ? !is_blank_cell(cells[0]) || row.starts_with('"')
                                             : !std::ranges::all_of(cells, is_blank_cell)) {
        while (cells.size() > columns_ && is_blank_cell(cells.back())) cells.pop_back();
        std::ranges::move(cells, std::back_inserter(rows.cells));
        rows.spans.push_back({start, row.size(), line_, rows.cells.size()});
      }
      line_ += lines_in(row);
    }
  }

  CsvParser parser_;
  std::size_t columns_;
  std::size_t line_;
  std::size_t at_ = 0;
  bool ended_ = false;
  std::string problem_;
};

}  // namespace

std::unique_ptr<RowReader> table_reader(records::LineReader& input, const Fields& fields,
                                        bool if_known, Shape& shape) {
  constexpr std::size_t kSampleBytes = 1 << 20;
  bool is_all = false;
  // What may be no table may be a pipe, which must not be waited for.
  while (!if_known && !is_all && input.buffered().size() < kSampleBytes)
    is_all = !input.read_more();
  const std::string_view start = input.buffered();
  const ColumnNames names(fields);
  Header header{{shape.separator}};
  for (const char separator : {shape.separator, ',', ';', '\t', '|'}) {
    // Many programs write tabs with no quoting at all.
    const bool quotes = separator != '\t' || quotes_are_sound(start, is_all, separator);
    Header other = find_header(start, is_all, {separator, quotes}, names);
    if (other.merit() > header.merit()) header = std::move(other);
  }
  if (if_known && !header.has_text) return nullptr;
  if (header.cells.size() > kMostColumns) {
    throw Error(fmt::format("{}: the header is past the limit of {} columns; is it a table?",
                            input.name(), kMostColumns));
  }
  header.dialect.padded =
      header.cells.size() > 1 &&
      std::all_of(header.cells.begin() + 1, header.cells.end(),
                  [](const std::string& cell) { return cell.starts_with(' '); });
  shape.form = Form::kTable;
  shape.separator = header.dialect.separator;
  shape.columns = names.of(std::move(header.cells));
  shape.head = input.take(header.end).bytes;
  for (const std::string& name :
       {std::string("text"),
        std::string(records::JsonPointer(fields[Field::kText]).first_name())}) {
    if (!name.empty() && std::ranges::count(shape.columns, name) > 1)
      throw Error(fmt::format("{}: two columns are called {}; rename one", input.name(), name));
  }
  return std::make_unique<TableReader>(header.dialect, shape.columns.size(),
                                       lines_in(shape.head) + 1);
}

}  // namespace cled::logs

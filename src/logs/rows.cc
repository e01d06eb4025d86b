#include "logs/rows.h"

#include <fmt/core.h>

#include <utility>

#include "cled/error.h"
#include "logs/subtitles.h"
#include "records/json_document.h"

namespace cled::logs {
namespace {

// Undoes what editors and shells do to a text. Many line ends in a row are the model's doing.
void tidy_text(std::string& text) {
  constexpr std::size_t kMaxClosingLineEnds = 4;
  std::size_t size = 0;
  for (const char c : text) {
    while (c == '\n' && size > 0 && text[size - 1] == '\r') --size;
    text[size++] = c;
  }
  text.resize(size);
  const std::size_t content = text.find_last_not_of('\n') + 1;
  if (size - content <= kMaxClosingLineEnds) text.resize(content);
}

class TextReader final : public RowReader {
 public:
  explicit TextReader(bool has_cues) : has_cues_(has_cues) {}

  bool next(records::LineReader& input, Rows& rows) override {
    if (std::exchange(done_, true)) return false;
    rows.bytes = input.read_all();
    tidy_text(rows.bytes);
    if (has_cues_) rows.bytes = transcript_of(rows.bytes);
    if (has_cues_ && rows.bytes.empty()) return false;  // Nobody spoke.
    rows.spans.push_back({0, rows.bytes.size(), 0});
    return true;
  }

 private:
  bool has_cues_;
  bool done_ = false;
};

class LinesReader final : public RowReader {
 public:
  bool next(records::LineReader& input, Rows& rows) override {
    records::Block block;
    if (!input.next(block)) return false;
    const std::string_view bytes = block.bytes;
    records::for_each_line(block, [&](std::string_view line, std::size_t number) {
      const std::size_t start = line.data() - bytes.data();
      const std::size_t end = std::min(bytes.find('\n', start + line.size()), bytes.size() - 1) + 1;
      rows.spans.push_back({start, end - start, number});
    });
    rows.bytes = std::move(block.bytes);
    return true;
  }
};

class ValueReader final : public RowReader {
 public:
  explicit ValueReader(bool opens_arrays) : splitter_(opens_arrays) {}

  bool next(records::LineReader& input, Rows& rows) override {
    for (;;) {
      const std::string_view text = input.buffered();
      while (const auto value = splitter_.next(text)) {
        rows.spans.push_back(
            {static_cast<std::size_t>(value->data() - text.data()), value->size(), ++count_});
      }
      if (const std::size_t done = splitter_.release(); done > 0)
        rows.bytes = input.take(done).bytes;
      if (!rows.spans.empty()) return true;
      if (splitter_.depth() > records::kMaxJsonDepth) {
        throw Error(fmt::format(
            "{}#{}: past the limit of {} levels of nesting, so the rest of the file was not "
            "read; flatten the record",
            input.name(), count_ + 1, records::kMaxJsonDepth));
      }
      if (input.buffered().size() > records::kMaxLineBytes) {
        throw Error(fmt::format(
            "{}#{}: the value is longer than the limit of {} MiB, so the rest of the file was not "
            "read; save the rows as one array, or one a line",
            input.name(), count_ + 1, records::kMaxLineBytes >> 20));
      }
      if (!input.read_more()) break;
    }
    if (!splitter_.unfinished()) return false;
    throw Error(fmt::format("{}#{}: the JSON is cut short here; get a whole copy of the file",
                            input.name(), count_ + 1));
  }

 private:
  JsonSplitter splitter_;
  std::size_t count_ = 0;
};

}  // namespace

bool JsonSplitter::skip_string(std::string_view text) {
  while (in_string_) {
    const std::size_t quote = text.find('"', at_);
    at_ = quote == std::string_view::npos ? text.size() : quote + 1;
    if (quote == std::string_view::npos) return false;
    const std::size_t backslashes = quote - 1 - text.find_last_not_of('\\', quote - 1);
    in_string_ = backslashes % 2 == 1;
  }
  return true;
}

std::optional<std::string_view> JsonSplitter::next(std::string_view text) {
  const auto until = [&](std::size_t end) {
    const std::size_t start = *std::exchange(start_, std::nullopt);
    return text.substr(start, end - start);
  };
  while (skip_string(text) && at_ < text.size()) {
    const char c = text[at_++];
    if (depth_ == 0) {
      const bool separates = c == ',' || c == ' ' || c == '\n' || c == '\r' || c == '\t';
      const bool closes = c == ']' && in_array_;
      if (start_ && (separates || closes)) return until(--at_);  // It is no object or array.
      if (separates) continue;
      if (closes || (c == '[' && opens_arrays_ && !in_array_ && !start_)) {
        in_array_ = !closes;
        continue;
      }
      start_ = start_.value_or(at_ - 1);
    }
    in_string_ = c == '"';
    if (c == '{' || c == '[') ++depth_;
    if ((c == '}' || c == ']') && depth_ > 0 && --depth_ == 0) return until(at_);
  }
  return std::nullopt;
}

std::size_t JsonSplitter::release() {
  const std::size_t done = start_.value_or(at_);
  at_ -= done;
  if (start_) start_ = 0;
  return done;
}

std::unique_ptr<RowReader> text_reader() { return std::make_unique<TextReader>(false); }
std::unique_ptr<RowReader> subtitle_reader() { return std::make_unique<TextReader>(true); }
std::unique_ptr<RowReader> line_reader() { return std::make_unique<LinesReader>(); }
std::unique_ptr<RowReader> value_reader(bool opens_arrays) {
  return std::make_unique<ValueReader>(opens_arrays);
}

}  // namespace cled::logs

#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "records/decoder.h"

namespace cled::records {

inline constexpr std::size_t kMaxLineBytes = std::size_t{64} << 20;
inline constexpr std::string_view kStandardInput = "-";

// Consecutive bytes of a file.
struct Block {
  std::string bytes;
  std::size_t first_line = 1;
};

// Fills the start of the span, and says how much: 0 at the end.
using ReadBytes = std::function<std::size_t(std::span<char>)>;

bool has_extension(std::string_view file, std::string_view lower_case_extension);

// Reads a file or standard input in constant memory, decompressed and less any byte-order mark.
// Throws Error if it cannot, or at once past kMaxLineBytes; the reader is then spent.
class LineReader {
 public:
  // With `read`, the name is only for messages.
  explicit LineReader(std::string file, ReadBytes read = {}, std::size_t first_line = 1);

  // Whole lines, with their line ends. False at the end. On a pipe it returns what has arrived
  // rather than wait for a full block.
  bool next(Block& block);

  // The whole file, for one that is a single text.
  std::string read_all();

  // For those who cut it otherwise than into lines. They keep within the limit themselves.
  [[nodiscard]] std::string_view buffered() const { return pending_; }
  bool read_more();  // False at the end.
  Block take(std::size_t bytes);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] bool had_byte_order_mark() const { return had_mark_; }
  // Of the file as it is stored.
  [[nodiscard]] std::uint64_t bytes_read() const { return bytes_read_; }

 private:
  std::size_t read_stored(std::string& buffer);
  void start();
  void decode_more();

  std::string name_;
  ReadBytes read_;
  std::unique_ptr<Decoder> decoder_;
  std::string stored_;  // Not yet decoded.
  std::string pending_;
  std::size_t next_line_;
  std::uint64_t bytes_read_ = 0;
  bool started_ = false;
  bool had_mark_ = false;
  bool ended_ = false;
};

// Calls visit(line, number) for each line that is not blank, without its line end.
template <typename Visit>
void for_each_line(const Block& block, Visit&& visit) {
  std::string_view rest = block.bytes;
  for (std::size_t number = block.first_line; !rest.empty(); ++number) {
    std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(rest.size(), line.size() + 1));
    while (line.ends_with('\r')) line.remove_suffix(1);
    if (line.find_first_not_of(" \t") != std::string_view::npos) visit(line, number);
  }
}

template <typename Visit>
void for_each_line_of(const std::string& file, Visit&& visit) {
  LineReader reader(file);
  for (Block block; reader.next(block);) for_each_line(block, visit);
}

}  // namespace cled::records

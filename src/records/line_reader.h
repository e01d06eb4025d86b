#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "base/files.h"

struct gzFile_s;

namespace cled::records {

inline constexpr std::size_t kMaxLineBytes = std::size_t{64} << 20;
inline constexpr std::string_view kStandardInput = "-";

// Whole lines of a file, with their line ends.
struct Block {
  std::string bytes;
  std::size_t first_line = 1;
};

bool has_extension(std::string_view file, std::string_view lower_case_extension);

// Reads a file, a *.gz file or standard input in constant memory, less any byte-order mark.
// Throws Error if it cannot, or at once past kMaxLineBytes; the reader is then spent.
class LineReader {
 public:
  explicit LineReader(std::string file);

  // False at the end. On a pipe it returns what has arrived rather than wait for a full block.
  bool next(Block& block);

  // The whole file, for one that is a single text.
  std::string read_all();

 private:
  struct GzipCloser {
    void operator()(gzFile_s* file) const;
  };

  bool read_more();
  void drop_byte_order_mark();

  std::string name_;
  File file_;
  std::unique_ptr<gzFile_s, GzipCloser> gzip_;
  std::string pending_;
  std::size_t next_line_ = 1;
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

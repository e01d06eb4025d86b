#pragma once

#include <string>
#include <string_view>

#include "base/files.h"

namespace cled::records {

// Writes lines to a file that appears whole or not at all, compressed if it is named *.gz.
// Every method throws Error.
class LineWriter {
 public:
  explicit LineWriter(const std::filesystem::path& file);

  void write(std::string_view line);  // Adds the line end.
  void append(std::string_view bytes);
  void commit();

 private:
  void flush();

  AtomicFile file_;
  bool compressed_;
  std::string pending_;
};

}  // namespace cled::records

#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "logs/source.h"

namespace cled::logs {

// What a file's name says that it holds, however it was rotated or compressed.
enum class Named { kNothing, kJsonLines, kJson, kLog, kCsv, kTsv, kColumns, kSubtitles, kProse };
Named named(std::string_view file);

struct ListedFile {
  std::string name;
  bool in_folder = false;
  std::uint64_t bytes = 0;  // 0 if it is not known.
  std::string error{};      // Why it cannot be read.
};

// With each folder replaced by the logs within it, and a rotated log's parts oldest first.
std::vector<ListedFile> list_files(const Source& source);

// Throws Error if writing this file would destroy one that the source reads.
void refuse_to_replace_input(const std::string& file, const Source& source);

}  // namespace cled::logs

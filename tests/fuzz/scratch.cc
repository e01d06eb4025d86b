#include <unistd.h>

#include <fstream>
#include <string>

#include "fuzz/targets.h"

namespace cled::fuzz {

std::filesystem::path put_scratch_file(const std::filesystem::path& name, std::string_view bytes) {
  static const struct Scratch {
    std::filesystem::path folder =
        std::filesystem::temp_directory_path() / ("cled-fuzz-" + std::to_string(getpid()));
    ~Scratch() {
      std::error_code ignored;
      remove_all(folder, ignored);
    }
  } scratch;
  const std::filesystem::path file = scratch.folder / name;
  create_directories(file.parent_path());
  remove(file);  // Truncating it instead would make the file system flush.
  std::ofstream(file, std::ios::binary) << bytes;
  return file.parent_path();
}

}  // namespace cled::fuzz

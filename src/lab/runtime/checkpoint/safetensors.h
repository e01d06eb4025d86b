#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "base/files.h"

namespace cled::lab {

inline constexpr const char* kWeightsFile = "model.safetensors";
inline constexpr const char* kWeightsIndexFile = "model.safetensors.index.json";

// The names of the shards that an index lists. Throws Error.
std::vector<std::string> shard_names(const std::filesystem::path& index);

// The weights of a checkpoint folder, in one file or in shards. Threads may share one.
class Safetensors {
 public:
  struct Entry {
    std::size_t file;
    std::string type;
    std::vector<std::size_t> shape;
    std::uint64_t offset;  // In the file.
  };

  // Checks every header against its file's size. Throws Error.
  explicit Safetensors(const std::filesystem::path& folder);

  [[nodiscard]] const std::map<std::string, Entry>& entries() const { return entries_; }
  [[nodiscard]] const std::vector<std::filesystem::path>& paths() const { return paths_; }

  // Widens `count` values of a tensor to float32. Throws Error, also for a type that is no float.
  void read(const std::string& name, std::size_t first, std::size_t count, float* out) const;

 private:
  void add_file(const std::filesystem::path& path);
  void read_bytes(std::size_t file, std::uint64_t offset, std::size_t size, void* out) const;

  std::vector<std::filesystem::path> paths_;
  std::vector<File> files_;
  std::map<std::string, Entry> entries_;
};

}  // namespace cled::lab

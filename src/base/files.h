#pragma once

#include <cstddef>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

namespace cled {

struct FileCloser {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, FileCloser>;

// Throws Error with the file, the action and the system's word for errno.
[[noreturn]] void throw_file_error(const std::filesystem::path& file, std::string_view action);

// `mode` is fopen's. Throws Error.
File open_file(const std::filesystem::path& file, const char* mode);

std::string temporary_folder();
// It has no name, so nothing is left behind however the program ends. Throws Error.
File temporary_file();

// With its parents, if it is not there. Throws Error.
void make_folder(const std::filesystem::path& folder);

// The first `max_bytes` bytes of the file, or all of a shorter one. Throws Error.
std::string read_file_start(const std::filesystem::path& file, std::size_t max_bytes);

// Throws Error, also for a file of more than `max_bytes`.
std::string read_file(const std::filesystem::path& file, std::size_t max_bytes);

// A file that appears under its name whole or not at all. It keeps the permissions of the one
// that it replaces, and a symbolic link stays one. Every method throws Error.
class AtomicFile {
 public:
  explicit AtomicFile(std::filesystem::path destination);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void write(std::string_view bytes);
  void commit();

 private:
  std::filesystem::path destination_;
  std::filesystem::path temporary_;
  File file_;
  bool is_named_ = false;
};

void write_file(const std::filesystem::path& file, std::string_view bytes);

}  // namespace cled

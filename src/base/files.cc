#include "base/files.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>

#include "cled/error.h"

namespace cled {

namespace fs = std::filesystem;

void throw_file_error(const fs::path& file, std::string_view action) {
  const int code = errno;
  const char* cure = "";
  if (code == ENOSPC || code == EDQUOT || code == EFBIG) cure = "; free some space and run again";
  if (code == ENOENT || code == ENOTDIR) cure = "; check the path";
  if (code == EISDIR) cure = "; name a file";
  throw Error(fmt::format("{}: cannot {}: {}{}", file.string(), action,
                          std::generic_category().message(code), cure));
}

File open_file(const fs::path& file, const char* mode) {
  File opened(std::fopen(file.c_str(), mode));
  if (!opened) throw_file_error(file, "open");
  return opened;
}

void make_folder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  errno = error.value();
  if (error) throw_file_error(folder, "make the folder");
}

std::string read_file_start(const fs::path& file, std::size_t max_bytes) {
  constexpr std::size_t kBlock = 1 << 16;
  const File input = open_file(file, "rb");
  std::string bytes;
  while (bytes.size() < max_bytes && std::feof(input.get()) == 0) {
    const std::size_t used = bytes.size();
    bytes.resize(used + std::min(kBlock, max_bytes - used));
    bytes.resize(used + std::fread(&bytes[used], 1, bytes.size() - used, input.get()));
    if (std::ferror(input.get()) != 0) throw_file_error(file, "read");
  }
  return bytes;
}

std::string read_file(const fs::path& file, std::size_t max_bytes) {
  std::string bytes = read_file_start(file, max_bytes + 1);
  if (bytes.size() > max_bytes) {
    throw Error(fmt::format("{}: larger than the limit of {} MiB; is it the right file?",
                            file.string(), max_bytes >> 20));
  }
  return bytes;
}

AtomicFile::AtomicFile(fs::path destination)
    : destination_(std::move(destination)),
      temporary_(fmt::format("{}.{}.tmp", destination_.string(), getpid())) {
  // Renaming over a device or a pipe would replace it with a file.
  std::error_code ignored;
  if (fs::exists(destination_, ignored) && !fs::is_regular_file(destination_, ignored)) {
    throw Error(fmt::format("{}: cannot write: it is not a regular file; name a file",
                            destination_.string()));
  }
  file_.reset(std::fopen(temporary_.c_str(), "wb"));
  if (!file_) throw_file_error(destination_, "write");
}

AtomicFile::~AtomicFile() {
  if (file_) std::remove(temporary_.c_str());
}

void AtomicFile::write(std::string_view bytes) {
  if (std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) != bytes.size()) {
    throw_file_error(destination_, "write");
  }
}

void AtomicFile::commit() {
  if (std::fflush(file_.get()) != 0 || fsync(fileno(file_.get())) != 0 ||
      std::rename(temporary_.c_str(), destination_.c_str()) != 0) {
    throw_file_error(destination_, "write");
  }
  file_.reset();
}

void write_file(const fs::path& file, std::string_view bytes) {
  AtomicFile output(file);
  output.write(bytes);
  output.commit();
}

}  // namespace cled

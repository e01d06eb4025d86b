#include "base/files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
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

std::string temporary_folder() {
  const char* folder = std::getenv("TMPDIR");
  return folder != nullptr && *folder != '\0' ? folder : "/tmp";
}

File temporary_file() {
  std::string name = temporary_folder() + "/cled-XXXXXX";
  File file(fdopen(mkstemp(name.data()), "w+b"));
  if (!file) throw_file_error(temporary_folder(), "write a temporary file");
  unlink(name.c_str());
  return file;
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

AtomicFile::AtomicFile(fs::path destination) : destination_(std::move(destination)) {
  constexpr int kMostLinks = 40;
  std::error_code ignored;
  for (int links = 0; links < kMostLinks && fs::is_symlink(destination_, ignored); ++links)
    destination_ = destination_.parent_path() / fs::read_symlink(destination_, ignored);
  struct stat old {};
  const bool replaces = lstat(destination_.c_str(), &old) == 0;
  // Renaming over a device or a pipe would replace it with a file.
  if (replaces && !S_ISREG(old.st_mode)) {
    throw Error(fmt::format("{}: cannot write: it is not a regular file; name a file",
                            destination_.string()));
  }
  temporary_ = fmt::format("{}.{}.tmp", destination_.string(), getpid());
  const mode_t mode = replaces ? 0600 : 0666;
  // A file with no name is gone however the program ends. Network file systems have none.
  int descriptor =
      open((destination_.parent_path() / ".").c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
  is_named_ = descriptor < 0;
  if (is_named_)
    descriptor = open(temporary_.c_str(), O_CREAT | O_TRUNC | O_WRONLY | O_CLOEXEC, mode);
  if (descriptor < 0) throw_file_error(destination_, "write");
  file_.reset(fdopen(descriptor, "wb"));
  if (!replaces) return;
  // What the old group could read is not for another.
  const bool same_group =
      fchown(descriptor, old.st_uid, old.st_gid) == 0 || fchown(descriptor, -1, old.st_gid) == 0;
  fchmod(descriptor, old.st_mode & (same_group ? 0777 : 0707));
}

AtomicFile::~AtomicFile() {
  if (file_ && is_named_) std::remove(temporary_.c_str());
}

void AtomicFile::write(std::string_view bytes) {
  if (std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) != bytes.size()) {
    throw_file_error(destination_, "write");
  }
}

void AtomicFile::commit() {
  if (std::fflush(file_.get()) != 0 || fsync(fileno(file_.get())) != 0)
    throw_file_error(destination_, "write");
  if (!std::exchange(is_named_, true)) {
    std::remove(temporary_.c_str());
    const std::string unnamed = fmt::format("/proc/self/fd/{}", fileno(file_.get()));
    if (linkat(AT_FDCWD, unnamed.c_str(), AT_FDCWD, temporary_.c_str(), AT_SYMLINK_FOLLOW) != 0)
      throw_file_error(destination_, "write");
  }
  if (std::rename(temporary_.c_str(), destination_.c_str()) != 0)
    throw_file_error(destination_, "write");
  file_.reset();
}

void write_file(const fs::path& file, std::string_view bytes) {
  AtomicFile output(file);
  output.write(bytes);
  output.commit();
}

}  // namespace cled

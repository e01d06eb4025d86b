#include "lab/campaign/folder.h"

#include <fmt/core.h>
#include <sys/file.h>

#include <algorithm>
#include <cerrno>

#include "cled/error.h"
#include "lab/runtime/tokenizer/regex.h"

namespace cled::lab {

namespace fs = std::filesystem;

File lock_folder(const fs::path& folder) {
  make_folder(folder);
  File lock = open_file(folder / ".lock", "a");
  // Some cluster file systems have no locks at all, which is no reason to refuse them.
  if (flock(fileno(lock.get()), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw Error(
        fmt::format("{}: another cled-lab is writing here; wait for it, or give each its own --out",
                    folder.string()));
  }
  const Regex temporary(R"(\.\d+\.tmp\z)");
  for (const auto& item : fs::directory_iterator(folder)) {
    const std::string name = item.path().filename();
    const std::string destination = temporary.replace(name, "");
    if (destination != name && std::ranges::count(kCampaignFiles, destination) > 0)
      fs::remove(item.path());
  }
  return lock;
}

void require_free_names(const fs::path& folder, std::span<const char* const> names) {
  for (const char* name : names) {
    if (exists(folder / name)) {
      throw Error(
          fmt::format("{}: it is there already and would be replaced; give a new folder as --out",
                      (folder / name).string()));
    }
  }
}

void require_outside_campaign(const fs::path& file, const fs::path& folder) {
  for (const char* name : kCampaignFiles) {
    if (fs::weakly_canonical(fs::absolute(file)) ==
        fs::weakly_canonical(fs::absolute(folder / name))) {
      throw Error(fmt::format("{}: the campaign needs this file; give another name as --out",
                              file.string()));
    }
  }
}

}  // namespace cled::lab

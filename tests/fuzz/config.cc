#include <set>

#include "base/files.h"
#include "cled/error.h"
#include "cli/fleet/config_file.h"
#include "fuzz/targets.h"

namespace cled::fuzz {

void config(std::string_view bytes) {
  // A key's file could be any file of this machine.
  if (bytes.find("file") != std::string_view::npos) return;
  std::vector<serving::PoolSettings> pools;
  try {
    pools = cli::read_config(put_scratch_file("cled.yaml", bytes) / "cled.yaml", {},
                             serving::generic_backend());
  } catch (const Error&) {
    return;
  }
  require(!pools.empty(), "there is a pool");
  std::set<std::string> names;
  for (const serving::PoolSettings& pool : pools) {
    require(!pool.members.empty(), "a pool has an upstream");
    require(!pool.name.empty() && names.insert(pool.name).second, "a pool has a name of its own");
  }
}

}  // namespace cled::fuzz

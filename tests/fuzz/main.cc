#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "fuzz/targets.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace cled::fuzz;
  static const char* name = std::getenv("CLED_FUZZ_TARGET");
  static const auto* target =
      std::ranges::find(kTargets, name == nullptr ? "" : name, &Target::name);
  require(target != kTargets.end(), "CLED_FUZZ_TARGET names a target; see scripts/fuzz");
  target->run({reinterpret_cast<const char*>(data), size});
  return 0;
}

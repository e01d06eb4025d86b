#include "base/files.h"
#include "fuzz/targets.h"
#include "support.h"

namespace cled::tests {
namespace {

TEST(Fuzzing, EverySeedAndFindingPasses) {
  for (const fuzz::Target& target : fuzz::kTargets) {
    for (const auto& file :
         std::filesystem::directory_iterator(project_file("tests/fuzz/cases") / target.name)) {
      EXPECT_NO_THROW(target.run(read_file(file, 1 << 20))) << file;
    }
  }
}

}  // namespace
}  // namespace cled::tests

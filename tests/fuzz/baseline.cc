#include "probes/baseline.h"

#include "base/files.h"
#include "cled/error.h"
#include "fuzz/targets.h"

namespace cled::fuzz {

void baseline(std::string_view bytes) {
  const std::string file = put_scratch_file("baseline.json", bytes) / "baseline.json";
  serving::Baseline read;
  try {
    read = serving::read_baseline(file);
  } catch (const Error&) {
    return;
  }
  const serving::Comparison found = serving::compare({&read.print}, &read, 0.5);
  require(found.findings.front().verdict == serving::Comparison::Verdict::kAlike,
          "a replica that gives the baseline's answers is alike");
}

}  // namespace cled::fuzz

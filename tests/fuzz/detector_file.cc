#include <zlib.h>

#include <cstring>

#include "detector/file.h"
#include "fuzz/targets.h"

namespace cled::fuzz {

void detector_file(std::string_view bytes) {
  // Mends the size and the checksum, or no change would reach the body.
  std::string file(bytes);
  if (file.size() >= 20 && file.back() != '!') {
    const auto body_bytes = static_cast<std::uint32_t>(file.size() - 20);
    std::memcpy(&file[12], &body_bytes, 4);
    const auto sum = static_cast<std::uint32_t>(
        crc32_z(0, reinterpret_cast<const Bytef*>(file.data()), file.size() - 4));
    std::memcpy(&file[file.size() - 4], &sum, 4);
  }
  try {
    const Detector detector(
        std::make_shared<detail::DetectorModel>(detail::parse_detector(file, "fuzzed")));
    const Report report = detector.check(
        "The committee met on Tuesday to discuss the new bridge, and and and and and and and and");
    require(report.score >= 0 && report.score <= 1, "scores lie between 0 and 1");
  } catch (const DetectorFileError&) {
  }
}

}  // namespace cled::fuzz

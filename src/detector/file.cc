#include "detector/file.h"

#include <fmt/core.h>
#include <zlib.h>

#include <algorithm>

#include "base/files.h"
#include "cled/error.h"
#include "detector/body.h"
#include "detector/bytes.h"

namespace cled::detail {
namespace {

using Cause = DetectorFileError::Cause;

// Every version keeps this envelope, so that a newer file can be told from a damaged one.
constexpr std::string_view kMagic =
    "\x89"
    "CLED\r\n\x1a";
constexpr std::size_t kHeaderBytes = kMagic.size() + 2 * sizeof(std::uint32_t);
constexpr std::size_t kMaxFileBytes = std::size_t{256} << 20;

std::uint32_t checksum(std::string_view bytes) {
  return static_cast<std::uint32_t>(
      crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

void check_magic(std::string_view bytes, std::string_view name) {
  // One wrong byte in eight is damage to our file; another format would differ in more.
  std::size_t wrong = 0;
  for (std::size_t i = 0; i < std::min(bytes.size(), kMagic.size()); ++i) {
    wrong += bytes[i] != kMagic[i] ? 1 : 0;
  }
  if (bytes.empty() || wrong > (bytes.size() < kMagic.size() ? 0 : 1)) {
    throw DetectorFileError(
        Cause::kForeign,
        fmt::format(
            "{}: not a cled detector file{}; name one that `cled train` or `cled calibrate` "
            "wrote, or default or paper",
            name, bytes.empty() ? " (it is empty)" : ""));
  }
}

DetectorModel parse_envelope(std::string_view bytes) {
  ByteReader envelope(bytes);
  envelope.take(kMagic.size());
  const auto version = envelope.get<std::uint32_t>();
  const std::string_view body = envelope.take(envelope.get<std::uint32_t>());
  if (envelope.get<std::uint32_t>() != checksum(bytes.substr(0, kHeaderBytes + body.size()))) {
    throw Error("its checksum does not match");
  }
  if (!envelope.at_end()) throw Error("bytes follow its end");
  if (version > kLatestFormat) {
    throw DetectorFileError(
        Cause::kTooNew,
        fmt::format("its format is {}, and this release reads up to {}", version, kLatestFormat));
  }
  if (version == 0) throw Error("its format is 0");
  return read_body(body, version);
}

}  // namespace

std::string serialize_detector(const DetectorModel& model) {
  ByteWriter writer{std::string(kMagic)};
  writer.put(format_of(model));
  writer.string(write_body(model));
  writer.put(checksum(writer.bytes));
  return std::move(writer.bytes);
}

DetectorModel parse_detector(std::string_view bytes, std::string_view name) {
  check_magic(bytes, name);
  const auto refusal = [name](Cause cause, std::string_view state, const Error& problem,
                              std::string_view cure) {
    return DetectorFileError(
        cause, fmt::format("{}: the detector file {}: {}; {}", name, state, problem.what(), cure));
  };
  try {
    return parse_envelope(bytes);
  } catch (const DetectorFileError& problem) {
    if (problem.cause() == Cause::kTooNew)
      throw refusal(Cause::kTooNew, "is too new", problem,
                    "upgrade cled, or train the detector again with this release");
    throw refusal(problem.cause(), "does not match this build", problem,
                  "use the build of cled that wrote it, or train it again");
  } catch (const Error& problem) {
    throw refusal(Cause::kDamaged, "is damaged", problem,
                  "restore it from a copy or train it again");
  }
}

DetectorModel read_detector(const std::filesystem::path& file) {
  std::string bytes;
  try {
    bytes = read_file_start(file, kMaxFileBytes);
  } catch (const Error& problem) {
    throw DetectorFileError(Cause::kUnreadable, problem.what());
  }
  return parse_detector(bytes, file.string());
}

}  // namespace cled::detail

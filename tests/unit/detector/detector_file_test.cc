#include <zlib.h>

#include <cstring>
#include <optional>

#include "base/files.h"
#include "detector/file.h"
#include "support.h"

namespace cled::tests {
namespace {

using Cause = DetectorFileError::Cause;

class DetectorFile : public testing::TestWithParam<int> {
 protected:
  static std::string sample() {
    return read_file(project_file("tests/data/format-" + std::to_string(GetParam()) + ".cled"),
                     1 << 20);
  }
};

INSTANTIATE_TEST_SUITE_P(EachVersion, DetectorFile, testing::Values(1, 2, 3));

std::optional<Cause> refusal(std::string_view bytes) {
  try {
    static_cast<void>(
        detail::score(detail::parse_detector(bytes, "sample").scorer, "Any text.", {}, {}));
    return std::nullopt;
  } catch (const DetectorFileError& error) {
    return error.cause();
  }
}

std::string with_fresh_checksum(std::string bytes) {
  const auto sum = static_cast<std::uint32_t>(
      crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size() - 4));
  std::memcpy(&bytes[bytes.size() - 4], &sum, 4);
  return bytes;
}

TEST_P(DetectorFile, SurvivesARoundTrip) {
  EXPECT_EQ(detail::serialize_detector(detail::parse_detector(sample(), "sample")), sample());
}

TEST_P(DetectorFile, AnyFlippedBitOrLostEndIsDamage) {
  const std::string whole = sample();
  for (std::size_t at = 0; at < whole.size(); at += at < 64 ? 1 : 37) {
    std::string flipped = whole;
    flipped[at] = static_cast<char>(flipped[at] ^ 1 << at % 8);
    ASSERT_EQ(refusal(flipped), Cause::kDamaged) << at;
    ASSERT_EQ(refusal(whole.substr(0, whole.size() - 1 - at)), Cause::kDamaged) << at;
  }
}

TEST_P(DetectorFile, OtherFilesAreForeign) {
  for (const char* bytes : {"", "{\"text\": \"hello\"}\n", "\x89PNG\r\n\x1a\n"})
    EXPECT_EQ(refusal(bytes), Cause::kForeign);
}

TEST_P(DetectorFile, ALaterFormatOrFeatureIsTooNew) {
  std::string later = sample();
  later[8] = 99;
  EXPECT_EQ(refusal(with_fresh_checksum(later)), Cause::kTooNew);
  later = sample();
  later.replace(later.find(GetParam() == 3 ? "pair_" : "digit"), 5, "novel");
  EXPECT_EQ(refusal(with_fresh_checksum(later)), Cause::kTooNew);
}

TEST(DetectorFileOfFormat3, RefusesABuildThatWouldScoreOtherwise) {
  const std::string whole = read_file(project_file("tests/data/format-3.cled"), 1 << 20);
  for (const std::string table : {"lexicon", "markup"}) {
    std::string bytes = whole;
    ++bytes[bytes.find(table) + table.size() + 8];
    EXPECT_THAT([&] { detail::parse_detector(with_fresh_checksum(bytes), "mine.cled"); },
                throws_error_with("another " + table + " table"));
  }
  std::string bytes = whole;
  ++bytes[bytes.size() - 8];  // The last sample's score.
  EXPECT_EQ(refusal(with_fresh_checksum(bytes)), Cause::kMismatched);
  bytes = whole;
  bytes.replace(bytes.find("nothing_new"), 7, "novelty");
  EXPECT_EQ(refusal(with_fresh_checksum(bytes)), Cause::kTooNew);
}

TEST_P(DetectorFile, CountsAreCheckedEvenUnderAValidChecksum) {
  std::string bytes = sample();
  bytes.replace(16, 4, "\xff\xff\xff\x7f");
  EXPECT_EQ(refusal(with_fresh_checksum(bytes)), Cause::kDamaged);
}

TEST_P(DetectorFile, NoChangedByteMakesScoringUnsafe) {
  const std::string whole = sample();
  std::size_t refused = 0;
  for (std::size_t at = 16; at < whole.size() - 4; at += 1 + whole.size() / 500) {
    std::string bytes = whole;
    bytes[at] = '\xff';
    refused += refusal(with_fresh_checksum(bytes)) ? 1 : 0;
  }
  EXPECT_GT(refused, 50);
}

}  // namespace
}  // namespace cled::tests

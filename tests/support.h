#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <filesystem>
#include <sstream>
#include <string>
#include <tuple>
#include <vector>

#include "cled/detector.h"

namespace cled::tests {

inline std::filesystem::path project_file(const std::string& name) {
  return std::filesystem::path(CLED_ROOT) / name;
}

// Runs a RapidCheck property under a fixed seed, and fails the test with the shrunken case.
template <typename Property>
void for_all(Property property, int cases = 300) {
  rc::detail::TestParams parameters;
  parameters.seed = 1;
  parameters.maxSuccess = cases;
  const auto result = rc::detail::checkTestable(property, rc::detail::TestMetadata{}, parameters);
  std::ostringstream message;
  rc::detail::printResultMessage(result, message);
  EXPECT_TRUE(result.template is<rc::detail::SuccessResult>()) << message.str();
}

// Random bytes alone would seldom form a word, a clitic or a valid character.
inline rc::Gen<std::string> any_text() {
  static const std::vector<std::string> pieces = {
      " ",      " ",    "\n",       "\t",    "the", "Mr",     ".",   ",",      "n't",
      "'s",     "aaa",  "strng",    "iPod",  "42",  "-",      "://", ":)",     "km",
      "@",      "é",    "ÉÉÉ",      "語",    "😀",   "\u00a0", "٣",   "\u2019", "\u2028",
      "\u0301", "\xff", "\xe2\x80", "Слово", "ё",   "말"};
  const auto piece = rc::gen::weightedOneOf<std::string>(
      {{9, rc::gen::elementOf(pieces)},
       {1, rc::gen::scale(0.05, rc::gen::arbitrary<std::string>())}});
  return rc::gen::map(rc::gen::scale(3, rc::gen::container<std::vector<std::string>>(piece)),
                      [](const std::vector<std::string>& parts) {
                        std::string text;
                        for (const std::string& part : parts) text += part;
                        return text;
                      });
}

inline const std::string kOpening =
    "The committee met on Tuesday to discuss the new bridge. After a short debate, it agreed to "
    "publish its report next month, and asked the engineers for a second estimate of the cost.";

inline std::string times(const std::string& piece, std::size_t count) {
  std::string text;
  while (count-- > 0) text += piece;
  return text;
}

inline auto fields(const Report& report) {
  std::vector<std::tuple<std::string, std::size_t, std::size_t>> reasons;
  reasons.reserve(report.reasons.size());
  for (const Reason& reason : report.reasons)
    reasons.emplace_back(reason.kind, reason.start, reason.end);
  return std::tuple(report.corrupted(), report.score, report.strict, report.alarm_at, reasons);
}

inline auto throws_error_with(const std::string& part) {
  return testing::ThrowsMessage<Error>(testing::HasSubstr(part));
}

}  // namespace cled::tests

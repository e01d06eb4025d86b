#include <gtest/gtest.h>

#include <stdexcept>
#include <string>
#include <vector>

#include "cled/guard.h"

namespace cled::tests {
namespace {

TEST(LibraryGuard, KeepsTheFirstAnswerIfTheSecondIsBlankOrThrows) {
  const std::string loop = "The capital of Peru is is is is is is is is is is is is";
  for (const auto& [answers, outcome] :
       {std::pair(std::vector<std::string>{loop, " \n"}, Outcome::kFlaggedTwice),
        std::pair(std::vector<std::string>{loop}, Outcome::kFlagged)}) {
    const Guarded result = guard(
        Detector::builtin(), [given = answers, calls = 0]() mutable { return given.at(calls++); });
    EXPECT_EQ(result.answer.text, loop);
    EXPECT_EQ(result.outcome, outcome);
    EXPECT_EQ(result.attempts(), 2);
  }
}

}  // namespace
}  // namespace cled::tests

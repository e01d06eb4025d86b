#include "report/timeline.h"

#include "support.h"

namespace cled::tests {
namespace {

TEST(Timeline, IsInOrderHoweverLittleFitsInMemory) {
  for_all([] {
    const auto times = *rc::gen::container<std::vector<int>>(rc::gen::inRange(1, 50));
    report::Timeline timeline(*rc::gen::inRange<std::size_t>(1, 20));
    std::vector<std::pair<double, std::uint32_t>> expected;
    for (const int time : times) {
      const auto row = static_cast<std::uint32_t>(expected.size());
      timeline.add({.time = static_cast<double>(time), .row = row});
      expected.emplace_back(time, row);
    }
    timeline.close();
    std::ranges::sort(expected);
    for (int pass = 0; pass < 2; ++pass) {
      std::vector<std::pair<double, std::uint32_t>> seen;
      timeline.for_each([&seen](const report::Entry& entry, std::int64_t /*position*/) {
        seen.emplace_back(entry.time, entry.row);
      });
      RC_ASSERT(seen == expected);
    }
  });
}

TEST(Timeline, ReadsRunsThatAreLongerThanItsBuffer) {
  constexpr std::int64_t kEntries = 10'000;
  report::Timeline timeline(3000);
  for (std::int64_t i = 0; i < kEntries; ++i)
    timeline.add({.time = static_cast<double>(1 + i * 7919 % kEntries)});
  timeline.add({});  // It has no time, unlike most.
  timeline.close();
  std::int64_t in_place = 0;
  timeline.for_each([&in_place](const report::Entry& entry, std::int64_t position) {
    in_place += entry.time == static_cast<double>(position + 1) ? 1 : 0;
  });
  EXPECT_EQ(in_place, kEntries);
}

}  // namespace
}  // namespace cled::tests

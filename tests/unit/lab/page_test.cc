#include <cmath>
#include <string>
#include <vector>

#include "page/chart.h"
#include "support.h"

namespace cled::page {
namespace {

using testing::ElementsAre, testing::HasSubstr;

std::vector<std::string> labels_of(const Axis& axis) {
  std::vector<std::string> labels(axis.ticks.size());
  for (std::size_t i = 0; i < labels.size(); ++i) labels[i] = axis.ticks[i].label;
  return labels;
}

TEST(Axis, PlainNumbersGetRoundTicksAtAnyScale) {
  EXPECT_THAT(labels_of(Axis::of_numbers(900, 4100, 4)),
              ElementsAre("1,000", "2,000", "3,000", "4,000"));
  EXPECT_THAT(labels_of(Axis::of_numbers(-0.1, 0.3, 5)),
              ElementsAre("-0.1", "0", "0.1", "0.2", "0.3"));
  EXPECT_THAT(labels_of(Axis::of_numbers(-0.05, 0.1, 2)), ElementsAre("0", "0.1"));
  EXPECT_THAT(labels_of(Axis::of_numbers(7, 7, 1)), ElementsAre("7", "8"));
  EXPECT_THAT(labels_of(Axis::of_times(0, 250, 60)),
              ElementsAre("00:00", "00:01", "00:02", "00:03", "00:04"));
}

TEST(Chart, ALineBreaksAtAGapAndStaysInItsFrame) {
  Chart chart({0, 0, 100, 100}, Axis::of_decades(1, 100, number_label), Axis::of_shares(1));
  chart.line(std::vector<Point>{{1, 0}, {10, 0.5}, {20, NAN}, {100, 7}}, "rest");
  chart.key("rest", "<b>");
  const std::string svg = chart.drawing("plot", "", 100).source();
  EXPECT_THAT(svg, HasSubstr(R"(class="line rest" d="M0.0 100.0L50.0 50.0M100.0 0.0")"));
  EXPECT_THAT(svg, HasSubstr(">&#60;b&#62;<"));
}

}  // namespace
}  // namespace cled::page

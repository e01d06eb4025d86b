#include "page/axis.h"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <ctime>

#include "base/percent.h"

namespace cled::page {
namespace {

constexpr double kDay = 86400;

template <typename Label>
Axis with_ticks(double from, double to, double step, Label label) {
  constexpr double kRounding = 1e-9;
  constexpr int kMostTicks = 50;  // A step can be too fine to count with, beside huge values.
  Axis axis{from, to};
  const double first = std::ceil(from / step - kRounding) + 0.0;  // Never -0.
  for (int i = 0; i < kMostTicks && first + i <= to / step + kRounding; ++i)
    axis.ticks.push_back({(first + i) * step, label((first + i) * step)});
  return axis;
}

}  // namespace

double round_step(double least) {
  const double power = std::pow(10, std::floor(std::log10(least)));
  return power * (least <= power ? 1 : least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
}

double round_duration(double least) {
  constexpr double kTimes[] = {1,   2,   5,    10,   15,   30,    60,    120,  300,
                               600, 900, 1800, 3600, 7200, 10800, 21600, 43200};
  const auto* width = std::ranges::lower_bound(kTimes, least);
  return width != std::end(kTimes) ? *width : kDay * std::ceil(least / kDay);
}

std::string number_label(double value) {
  const double size = std::abs(value);
  if (size < 1000 || size > 1e15 || value != std::round(value))
    return fmt::format("{:.10g}", value);
  return fmt::format("{}{}", value < 0 ? "-" : "",
                     fmt::group_digits(static_cast<std::uint64_t>(size)));
}

std::string time_label(double seconds, double span, double resolution) {
  const std::tm time = fmt::gmtime(static_cast<std::time_t>(seconds));
  if (resolution >= kDay) return fmt::format("{:%F}", time);
  if (span > kDay) return fmt::format("{:%b %d %H:%M}", time);
  return resolution < 60 ? fmt::format("{:%T}", time) : fmt::format("{:%H:%M}", time);
}

Axis Axis::of_numbers(double from, double to, double count) {
  if (!(to > from)) to = from + 1;
  return with_ticks(from, to, round_step((to - from) / count), number_label);
}

Axis Axis::of_times(double from, double to, double resolution) {
  return with_ticks(from, to, round_duration((to - from) / 8),
                    [=](double at) { return time_label(at, to - from, resolution); });
}

Axis Axis::of_shares(double most) {
  constexpr double kSteps[] = {0.0025, 0.005, 0.01, 0.02, 0.05, 0.1, 0.15, 0.25};
  const double step = *std::ranges::lower_bound(kSteps, std::min(most, 1.0) / 4);
  return with_ticks(0, 4 * step, step, percent);
}

Axis Axis::of_decades(double least, double most, std::string (*label)(double)) {
  const auto first = static_cast<int>(std::floor(std::log10(least) + 1e-9));
  const int last = std::max(first + 1, static_cast<int>(std::ceil(std::log10(most) - 1e-9)));
  Axis axis{std::pow(10, first), std::pow(10, last), {}, true};
  for (int power = first; power <= last; ++power)
    axis.ticks.push_back({std::pow(10, power), label(std::pow(10, power))});
  return axis;
}

Axis Axis::of_names(const std::vector<std::string>& names) {
  Axis axis{-0.5, static_cast<double>(names.size()) - 0.5};
  for (const std::string& name : names)
    axis.ticks.push_back({static_cast<double>(axis.ticks.size()), name});
  return axis;
}

double Axis::place_of(double value) const {
  const double place =
      logarithmic ? std::log(value / from) / std::log(to / from) : (value - from) / (to - from);
  return place > 0 ? std::min(place, 1.0) : 0;
}

}  // namespace cled::page

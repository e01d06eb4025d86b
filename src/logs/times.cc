#include "logs/times.h"

#include <fmt/chrono.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <ctime>

namespace cled::logs {
namespace {

// From 1973 to the year 2286, a count's size tells its unit.
std::optional<double> seconds_of_count(double count) {
  for (const double per_second : {1.0, 1e3, 1e6, 1e9})
    if (count >= 1e8 * per_second && count < 1e10 * per_second) return count / per_second;
  return std::nullopt;
}

std::optional<double> seconds_of_date(std::string text) {
  constexpr std::size_t kDateBytes = 10;
  if (text.size() < 8 || (text[4] != '-' && text[4] != '/')) return std::nullopt;
  std::ranges::replace(text, '/', '-');
  std::ranges::replace(text, ',', '.');
  if (text.size() > kDateBytes && text[kDateBytes] == 'T') text[kDateBytes] = ' ';
  std::tm parts{};
  const char* rest = nullptr;
  for (const char* form : {"%Y-%m-%d %H:%M:%S", "%Y-%m-%d %H:%M", "%Y-%m-%d"}) {
    if (rest != nullptr) break;
    parts = {};
    rest = strptime(text.c_str(), form, &parts);
  }
  if (rest == nullptr) return std::nullopt;
  double fraction = 0;
  if (*rest == '.') rest = std::from_chars(rest, text.data() + text.size(), fraction).ptr;
  while (*rest == ' ') ++rest;
  std::tm zone{};
  if (*rest != '\0' && std::string_view(rest) != "UTC") {
    rest = strptime(rest, "%z", &zone);
    if (rest == nullptr || (*rest != '\0' && *rest != ' ')) return std::nullopt;
  }
  return static_cast<double>(timegm(&parts) - zone.tm_gmtoff) + fraction;
}

// 20260301, 20260301100000 or 20260301T100000Z. No count of this century has so many digits.
std::optional<double> seconds_of_compact_date(std::string text) {
  if (text.size() > 8 && text[8] == 'T') text.erase(8, 1);
  const std::size_t digits = std::min(text.size(), text.find_first_not_of("0123456789"));
  if (!text.starts_with("20") || (digits != 8 && digits != 12 && digits != 14 && digits != 17))
    return std::nullopt;
  constexpr std::pair<std::size_t, const char*> kMarks[] = {{14, "."}, {12, ":"}, {10, ":"},
                                                            {8, " "},  {6, "-"},  {4, "-"}};
  for (const auto& [at, mark] : kMarks)
    if (at < digits) text.insert(at, mark);
  return seconds_of_date(std::move(text));
}

}  // namespace

std::optional<double> seconds_of(records::Json time) {
  constexpr std::size_t kLongest = 64;
  if (const auto whole = time.count(); whole && *whole >= 20'000'000) {
    if (const auto seconds = seconds_of_compact_date(std::to_string(*whole))) return seconds;
  }
  if (const auto count = time.number()) return seconds_of_count(*count);
  std::string_view text = time.text();
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(' ')));
  if (text.empty() || text.size() > kLongest) return std::nullopt;
  if (const auto seconds = seconds_of_compact_date(std::string(text))) return seconds;
  double count = 0;
  if (std::from_chars(text.begin(), text.end(), count).ptr == text.end())
    return seconds_of_count(count);
  const std::optional<double> seconds = seconds_of_date(std::string(text));
  // Programs write 1970 or the year 1 for a time that they lack.
  return seconds && *seconds < 1e10 ? seconds_of_count(*seconds) : std::nullopt;
}

std::optional<double> step_of(records::Json step) {
  const std::string_view text = step.text();
  double number = step.number().value_or(NAN);
  if (std::from_chars(text.begin(), text.end(), number).ptr != text.end()) return std::nullopt;
  return std::abs(number) < 1e18 ? std::optional(number) : std::nullopt;
}

std::string iso_time(double seconds) {
  const std::int64_t milliseconds = std::llround(seconds * 1000);
  const std::int64_t fraction = milliseconds % 1000;
  return fmt::format("{:%FT%T}{}Z", fmt::gmtime(milliseconds / 1000),
                     fraction == 0 ? "" : fmt::format(".{:03}", fraction));
}

}  // namespace cled::logs

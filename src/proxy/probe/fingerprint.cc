#include "proxy/probe/fingerprint.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace cled::proxy {
namespace {

using Standing = Comparison::Standing;

constexpr std::size_t kComparedTokens = 5;
// Below it, servers round, clamp and write -9999.
constexpr double kLeastLogprob = -20;
constexpr double kShareOfAnswers = 0.5;
constexpr double kTimesTheNoise = 3;

double largest_move(const Odds& from, const Odds& to) {
  if (from.empty() || to.empty()) return from.empty() && to.empty() ? 0 : -kLeastLogprob;
  double largest = 0;
  for (std::size_t i = 0; i < std::min(kComparedTokens, from.size()); ++i) {
    const double before = std::max(kLeastLogprob, from[i].logprob);
    const auto found = std::ranges::find(to, from[i].token, &TokenOdds::token);
    // A token that is not listed is at most as likely as the last one that is.
    const double after = found != to.end() ? found->logprob : std::min(before, to.back().logprob);
    largest = std::max(largest, std::abs(before - std::max(kLeastLogprob, after)));
  }
  return largest;
}

double move_between(const Odds& one, const Odds& other) {
  return std::max(largest_move(one, other), largest_move(other, one));
}

template <typename Value, typename Measure>
std::optional<double> mean_over(const std::map<std::string, Value>& one,
                                const std::map<std::string, Value>& other, Measure measure) {
  double sum = 0;
  double count = 0;
  for (const auto& [prompt, value] : one) {
    const auto found = other.find(prompt);
    if (found == other.end()) continue;
    sum += measure(value, found->second);
    ++count;
  }
  return count > 0 ? std::optional(sum / count) : std::nullopt;
}

double lower_median(std::vector<double> values) {
  if (values.empty()) return 0;
  std::ranges::sort(values);
  return values[(values.size() - 1) / 2];
}

// Noise that is far beyond the tolerance is more likely damage to several.
double limit_for(Method method, double noise, double tolerance) {
  if (method == Method::kText) return kShareOfAnswers;
  return std::clamp(kTimesTheNoise * noise, tolerance, 2 * tolerance);
}

void compare_among(const std::vector<const Fingerprint*>& prints,
                   const std::vector<std::size_t>& sane, double tolerance, Comparison& result) {
  std::vector<std::vector<double>> apart(prints.size(), std::vector<double>(prints.size()));
  for (const std::size_t i : sane) {
    for (const std::size_t j : sane)
      if (j < i)
        apart[i][j] = apart[j][i] = distance(*prints[i], *prints[j], result.method).value_or(0);
  }
  const auto from = [&](std::size_t one, const std::vector<std::size_t>& others) {
    std::vector<double> distances;
    for (const std::size_t other : others)
      if (other != one) distances.push_back(apart[one][other]);
    return distances;
  };
  // Two alone cannot tell noise from damage.
  if (sane.size() > 2) {
    std::vector<double> usual;
    usual.reserve(sane.size());
    for (const std::size_t one : sane) usual.push_back(lower_median(from(one, sane)));
    result.noise = lower_median(usual);
  }
  result.limit = limit_for(result.method, result.noise, tolerance);

  std::vector<std::size_t> group;
  for (const std::size_t centre : sane) {
    std::vector<std::size_t> near;
    std::ranges::copy_if(sane, std::back_inserter(near),
                         [&](std::size_t one) { return apart[centre][one] <= result.limit; });
    if (2 * near.size() <= sane.size() || near.size() <= group.size()) continue;
    group = near;
    result.typical = centre;
  }
  for (const std::size_t one : sane) {
    Comparison::Finding& finding = result.findings[one];
    finding.distance = lower_median(from(one, group.empty() ? sane : group));
    if (group.empty()) {
      finding.standing = Standing::kUndecided;
    } else if (std::ranges::count(group, one) == 0 && finding.distance > result.limit) {
      finding.standing = Standing::kDiffers;
    }
  }
}

}  // namespace

std::optional<double> distance(const Fingerprint& one, const Fingerprint& other, Method method) {
  if (method == Method::kText) {
    return mean_over(one.answers, other.answers,
                     [](const std::string& a, const std::string& b) { return a == b ? 0.0 : 1.0; });
  }
  std::optional<double> largest = mean_over(one.odds, other.odds, move_between);
  for (const auto& [before, odds] : one.later_odds) {
    if (const auto found = other.later_odds.find(before); found != other.later_odds.end())
      largest = std::max(largest.value_or(0), move_between(odds, found->second));
  }
  return largest;
}

std::string distance_text(double distance, Method method) {
  return method == Method::kText ? fmt::format("{:.0f}% of the answers", 100 * distance)
                                 : fmt::format("{:.2f} nats", distance);
}

Method method_for(const std::vector<const Fingerprint*>& prints, const Baseline* baseline) {
  const auto lacks_odds = [](const Fingerprint* print) {
    return print->odds.empty() && !print->has_nan;
  };
  return std::ranges::any_of(prints, lacks_odds) ||
                 (baseline != nullptr && lacks_odds(&baseline->print))
             ? Method::kText
             : Method::kLogprobs;
}

Comparison compare(const std::vector<const Fingerprint*>& prints, const Baseline* baseline,
                   double tolerance) {
  Comparison result;
  result.method = method_for(prints, baseline);
  result.findings.resize(prints.size());
  std::vector<std::size_t> sane;
  for (std::size_t i = 0; i < prints.size(); ++i) {
    if (prints[i]->has_nan) {
      result.findings[i].standing = Standing::kBroken;
    } else {
      sane.push_back(i);
    }
  }
  if (baseline == nullptr) {
    compare_among(prints, sane, tolerance, result);
    return result;
  }
  result.noise = result.method == Method::kLogprobs ? baseline->noise : 0;
  result.limit = limit_for(result.method, result.noise, tolerance);
  for (const std::size_t one : sane) {
    const double moved = distance(*prints[one], baseline->print, result.method).value_or(0);
    result.findings[one] = {moved > result.limit ? Standing::kDiffers : Standing::kAlike, moved};
  }
  return result;
}

}  // namespace cled::proxy

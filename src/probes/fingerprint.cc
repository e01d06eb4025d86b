#include "probes/fingerprint.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/utf8.h"

namespace cled::serving {
namespace {

constexpr std::size_t kComparedTokens = 5;
// Below it, servers round, clamp and write -9999.
constexpr double kLeastLogprob = -20;
constexpr double kShareOfAnswers = 0.5;
constexpr double kTimesTheNoise = 3;
// The largest move among many places is so much noisier than their mean.
constexpr double kPeakToMean = 3;

double largest_move(const std::vector<Logprob>& from, const std::vector<Logprob>& to) {
  double largest = 0;
  for (std::size_t i = 0; i < std::min(kComparedTokens, from.size()); ++i) {
    const double before = std::max(kLeastLogprob, from[i].logprob);
    const auto found = std::ranges::find(to, from[i].token, &Logprob::token);
    // A token that is not listed is at most as likely as the last one that is.
    const double after = found != to.end() ? found->logprob : std::min(before, to.back().logprob);
    largest = std::max(largest, std::abs(before - std::max(kLeastLogprob, after)));
  }
  return largest;
}

// At each place that both answers reach by the same tokens, unless both are certain of the same.
std::vector<double> moves_between(const Completion& one, const Completion& other) {
  std::vector<double> moves;
  for (std::size_t i = 0; i < std::min(one.steps.size(), other.steps.size()); ++i) {
    const Step& a = one.steps[i];
    const Step& b = other.steps[i];
    // Servers blur or leave out parts of characters, so two answers may have parted unseen.
    const auto is_blurred = [&](const Step& step) {
      return step.token.empty() || step.token.find("\uFFFD") != std::string::npos ||
             (a.token != b.token && std::ranges::any_of(step.token, is_continuation));
    };
    const bool blurred = is_blurred(a) || is_blurred(b);
    if (blurred && i > 0) break;
    if (!a.likeliest.empty() && !b.likeliest.empty() &&
        (!a.is_certain() || !b.is_certain() || a.token != b.token))
      moves.push_back(
          std::max(largest_move(a.likeliest, b.likeliest), largest_move(b.likeliest, a.likeliest)));
    if (blurred || a.token != b.token) break;
  }
  return moves;
}

double mean_of(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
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

bool count_otherwise(const Fingerprint& one, const Fingerprint& other) {
  return !one.openings.empty() && std::ranges::all_of(one.openings, [&other](const auto& entry) {
    const auto same = other.openings.find(entry.first);
    return same != other.openings.end() && same->second.prompt_tokens &&
           entry.second.prompt_tokens && same->second.prompt_tokens != entry.second.prompt_tokens;
  });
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
    return lower_median(distances);
  };
  // Two alone cannot tell noise from damage.
  std::vector<double> usual;
  for (const std::size_t one : sane)
    if (sane.size() > 2) usual.push_back(from(one, sane));
  result.limit = limit_for(result.method, lower_median(usual), tolerance);

  std::vector<std::size_t> group;
  for (const std::size_t centre : sane) {
    std::vector<std::size_t> near;
    std::ranges::copy_if(sane, std::back_inserter(near), [&](std::size_t one) {
      return apart[centre][one] <= result.limit && !count_otherwise(*prints[centre], *prints[one]);
    });
    if (2 * near.size() <= sane.size() || near.size() <= group.size()) continue;
    group = near;
    result.typical = centre;
  }
  for (const std::size_t one : sane) {
    Comparison::Finding& finding = result.findings[one];
    const std::vector<std::size_t>& others = group.empty() ? sane : group;
    finding.distance = from(one, others);
    finding.counts_otherwise = std::ranges::any_of(
        others, [&](std::size_t other) { return count_otherwise(*prints[one], *prints[other]); });
    if (group.empty()) {
      finding.verdict = Comparison::Verdict::kUndecided;
    } else if (std::ranges::count(group, one) == 0 &&
               (finding.distance > result.limit || finding.counts_otherwise)) {
      finding.verdict = Comparison::Verdict::kDiffers;
    }
  }
}

}  // namespace

bool Step::is_certain() const {
  return likeliest.empty() || likeliest.front().logprob > std::log(0.95);
}

bool Fingerprint::has_telling_logprobs() const {
  return std::ranges::any_of(openings, [](const auto& entry) {
    return !std::ranges::all_of(entry.second.steps, &Step::is_certain);
  });
}

std::string Fingerprint::damage() const {
  if (breaks) return "it answers 500 to prompts that others answer";
  std::size_t flagged = 0;
  std::string_view kind;
  for (const auto& [prompt, opening] : openings) {
    if (opening.flag == "server_nan") return "its log-probabilities are not numbers";
    flagged += opening.is_certainly_bad ? 1 : 0;
    if (opening.is_certainly_bad) kind = opening.flag;
  }
  if (flagged < 3 || 4 * flagged < 3 * openings.size()) return {};
  return kind == "empty" ? "its answers are blank"
                         : fmt::format("its answers are flagged as {}", kind);
}

std::optional<double> distance(const Completion& one, const Completion& other) {
  const std::vector<double> moves = moves_between(one, other);
  if (moves.empty()) return std::nullopt;
  return std::max(mean_of(moves), std::ranges::max(moves) / kPeakToMean);
}

std::optional<double> distance(const Fingerprint& one, const Fingerprint& other, Method method) {
  std::vector<double> means;
  if (method == Method::kText) {
    for (const auto& [prompt, text] : one.answers)
      if (const auto same = other.answers.find(prompt); same != other.answers.end())
        means.push_back(text == same->second ? 0 : 1);
    return means.empty() ? std::nullopt : std::optional(mean_of(means));
  }
  std::vector<double> peaks;
  for (const auto& [prompt, opening] : one.openings) {
    const auto same = other.openings.find(prompt);
    const std::vector<double> moves =
        same != other.openings.end() ? moves_between(opening, same->second) : std::vector<double>();
    if (moves.empty()) continue;
    means.push_back(mean_of(moves));
    peaks.push_back(std::ranges::max(moves));
  }
  if (means.empty()) return std::nullopt;
  // A weak fault moves only a few places. It counts if it does so in two answers.
  std::ranges::sort(peaks, std::greater());
  return std::max(mean_of(means), peaks[std::min<std::size_t>(1, peaks.size() - 1)] / kPeakToMean);
}

std::string distance_text(double distance, Method method) {
  return method == Method::kText ? fmt::format("{:.0f}% of the answers", 100 * distance)
                                 : fmt::format("{:.2f} nats", distance);
}

Method method_for(const std::vector<const Fingerprint*>& prints, const Baseline* baseline) {
  const auto will_do = [](const Fingerprint* print) {
    return print->has_telling_logprobs() || !print->damage().empty();
  };
  return std::ranges::all_of(prints, will_do) && (baseline == nullptr || will_do(&baseline->print))
             ? Method::kLogprobs
             : Method::kText;
}

Comparison compare(const std::vector<const Fingerprint*>& prints, const Baseline* baseline,
                   double tolerance) {
  Comparison result;
  result.method = method_for(prints, baseline);
  result.findings.resize(prints.size());
  std::vector<std::size_t> sane;
  for (std::size_t i = 0; i < prints.size(); ++i) {
    if (prints[i]->damage().empty()) {
      sane.push_back(i);
    } else {
      result.findings[i].verdict = Comparison::Verdict::kBroken;
    }
  }
  if (baseline == nullptr) {
    compare_among(prints, sane, tolerance, result);
    return result;
  }
  result.limit = limit_for(result.method, baseline->noise, tolerance);
  for (const std::size_t one : sane) {
    const double moved = distance(*prints[one], baseline->print, result.method).value_or(0);
    result.findings[one] = {
        moved > result.limit ? Comparison::Verdict::kDiffers : Comparison::Verdict::kAlike, moved};
  }
  return result;
}

}  // namespace cled::serving

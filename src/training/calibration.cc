#include "training/calibration.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>

#include "cled/error.h"

namespace cled::training {
namespace {

constexpr double kRisk = 0.1;

// The largest r for which the r-th highest of n scores is a safe threshold, or 0. That threshold
// overspends the budget only if fewer than r of the n fell in the true top share: a binomial tail.
std::size_t safe_rank(std::size_t n, double budget) {
  double log_mass = static_cast<double>(n) * std::log1p(-budget);
  double tail = std::exp(log_mass);
  std::size_t rank = 0;
  while (rank < n && tail <= kRisk) {
    ++rank;
    log_mass += std::log(static_cast<double>(n - rank + 1) / static_cast<double>(rank) * budget /
                         (1 - budget));
    tail += std::exp(log_mass);
  }
  return rank;
}

// Budgets have two significant digits, so each can be typed.
std::uint32_t next_budget(std::uint32_t per_million) {
  std::uint32_t step = 1;
  while (per_million >= step * 100) step *= 10;
  return per_million + step;
}

detail::Calibration calibrate_for_any_context(const Scores& scores) {
  detail::Calibration safest = calibrate(scores.healthy);
  for (const std::vector<float>& healthy : scores.with_less_context) {
    if (healthy.empty()) continue;
    const detail::Calibration other = calibrate(healthy);
    for (std::size_t i = 0; i < safest.quantiles.size(); ++i)
      safest.quantiles[i].score = std::max(safest.quantiles[i].score, other.quantiles[i].score);
    safest.strict = std::max(safest.strict, other.strict);
  }
  return safest;
}

void drop_certain(Scores& scores) {
  for (std::vector<float>& healthy : scores.with_less_context)
    std::erase(healthy, detail::kCertain);
  std::erase(scores.healthy, detail::kCertain);
}

// It supports the budgets that `pooled` does.
detail::Calibration calibrate_channel(const Scores& scores, const detail::Calibration& pooled,
                                      const detail::Calibration* earlier) {
  const detail::Calibration own =
      scores.healthy.empty() ? detail::Calibration() : calibrate_for_any_context(scores);
  const float highest = own.quantiles.empty() ? 0 : own.quantiles.front().score;
  detail::Calibration result{pooled.healthy_texts, pooled.quantiles, own.strict};
  for (detail::Quantile& quantile : result.quantiles) {
    const float before =
        earlier == nullptr
            ? 0
            : earlier->score_at(quantile.per_million).value_or(earlier->quantiles.front().score);
    quantile.score =
        own.score_at(quantile.per_million).value_or(std::max({quantile.score, highest, before}));
  }
  // Too few texts cannot set the strict level, but they can show that it is too low.
  if (own.strict == detail::kUnreachable)
    result.strict = std::max(earlier != nullptr ? earlier->strict : pooled.strict,
                             result.quantiles.front().score);
  return result;
}

}  // namespace

detail::Calibration calibrate(std::vector<float> healthy_scores) {
  std::ranges::sort(healthy_scores, std::greater<>());
  detail::Calibration calibration{healthy_scores.size(), {}};
  for (std::uint32_t budget = 1; budget < detail::kMillion; budget = next_budget(budget)) {
    const std::size_t rank =
        safe_rank(healthy_scores.size(), static_cast<double>(budget) / detail::kMillion);
    if (rank == 0) continue;
    calibration.quantiles.push_back({budget, healthy_scores[rank - 1]});
    if (budget <= detail::kStrictPerMillion) calibration.strict = healthy_scores[rank - 1];
  }
  if (calibration.quantiles.empty()) {
    throw Error(
        fmt::format("there are no healthy texts to set thresholds by; give at least {} for a "
                    "budget of 0.5%",
                    healthy_texts_for(0.005)));
  }
  return calibration;
}

std::shared_ptr<const detail::DetectorModel> calibrated(detail::Scorer scorer, ChannelScores scores,
                                                        const detail::DetectorModel* earlier) {
  const bool by_channel = detail::knows_channels(scorer);
  if (by_channel) std::ranges::for_each(scores, drop_certain);
  const detail::Calibration pooled = calibrate_for_any_context(scores.pooled());
  const auto of = [&](Channel channel) {
    return calibrate_channel(scores[channel], pooled,
                             earlier != nullptr ? &earlier->calibration_of(channel) : nullptr);
  };
  detail::DetectorModel model{std::move(scorer), of(Channel::kContent)};
  for (const Channel channel : {Channel::kReasoning, Channel::kArguments}) {
    if (by_channel) model.of_other_channels[channel] = of(channel);
  }
  return std::make_shared<const detail::DetectorModel>(std::move(model));
}

std::size_t healthy_texts_for(double budget) {
  return static_cast<std::size_t>(std::ceil(std::log(kRisk) / std::log1p(-budget)));
}

}  // namespace cled::training

#include "verify/evidence.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace cled::verify {
namespace {

using Test = Evidence::Test;

// Below it, servers round, clamp and write -9999.
constexpr double kFloor = -25;

// The share of healthy answers that chance alone may make too unlikely, at the very most.
constexpr double kFalseAlarms = 1e-3;

bool is_greedy(const Sampling& sampling) {
  return sampling.temperature < 1e-3 || sampling.top_k == 1;
}

// A place at some temperature. Only the likeliest tokens are known, so each figure is a bound that
// errs in the token's favour.
class Tempered {
 public:
  Tempered(const Scored& token, double temperature) : token_(token), temperature_(temperature) {
    double listed = 0;
    for (const double logprob : token.likeliest) {
      listed += std::exp(logprob);
      listed_ += weight(logprob);
    }
    // Each of the others is at most as likely as the last one listed. Heat makes them unbounded.
    const double last = token.likeliest.back();
    others_ = temperature > 1
                  ? HUGE_VAL
                  : std::max(0.0, 1 - listed) * weight(last) / std::exp(std::max(last, -700.0));
  }

  [[nodiscard]] double logprob() const {
    return (token_.logprob - token_.likeliest.front()) / temperature_ - std::log(listed_);
  }

  // Of the tokens that are likelier than this one by more than `margin`.
  [[nodiscard]] double mass_above(double margin) const {
    double above = 0;
    for (const double logprob : token_.likeliest)
      if (logprob > token_.logprob + margin) above += weight(logprob);
    return above / (listed_ + others_);
  }

 private:
  [[nodiscard]] double weight(double logprob) const {
    return std::exp((logprob - token_.likeliest.front()) / temperature_);
  }

  const Scored& token_;
  double temperature_;
  double listed_ = 0;
  double others_ = 0;
};

double log_odds(double share) { return std::log(share) - std::log1p(-std::min(share, 1.0)); }

// Why the sampler could not have chosen the token, or nothing.
std::string exclusion(const Scored& token, const Sampling& sampling, double limit) {
  const double gap = token.likeliest.front() - token.logprob;
  if (gap <= limit) return {};
  const auto because = [gap](const std::string& setting) {
    return fmt::format(
        "a token is {:.1f} nats less likely than the best one, which {} does not allow",
        std::min(gap, -kFloor), setting);
  };
  if (is_greedy(sampling)) return because("greedy decoding");

  const std::size_t last = std::min(sampling.top_k, token.likeliest.size());
  if (last > 0 && token.logprob < token.likeliest[last - 1] - limit &&
      (last == sampling.top_k || token.rank > 2 * sampling.top_k)) {
    return because(fmt::format("top_k {}", sampling.top_k));
  }
  const double temperature = sampling.truncates_first ? 1 : sampling.temperature;
  if (sampling.min_p > 0 && (limit - gap) / temperature < std::log(sampling.min_p))
    return because(fmt::format("min_p {}", sampling.min_p));
  // A little noise lets in a token that is far less likely, so this slack is in mass.
  const double above = Tempered(token, temperature).mass_above(limit / 2);
  if (sampling.top_p < 1 && log_odds(above) > log_odds(sampling.top_p) + limit / 2 / temperature)
    return because(fmt::format("top_p {}", sampling.top_p));
  return {};
}

// How much likelier the token is from a damaged model than from a healthy one. Under the healthy
// one its mean is at most 1, whatever the damaged one really does.
double likelihood_ratio(const Scored& token, const Sampling& sampling) {
  constexpr double kVocabulary = 3e5;
  constexpr double kSumOfInverseRanks = 13.2;
  const Tempered place(token, sampling.temperature);
  // Half of its tokens are as a healthy one's, and the others come from further down.
  const double rank = token.rank > 0 ? static_cast<double>(token.rank) : kVocabulary;
  const double by_rank =
      std::exp(-std::max(place.logprob(), 2 * kFloor)) / rank / kSumOfInverseRanks;
  const double tail = std::max(1 - place.mass_above(0), std::exp(kFloor));
  const double by_mass = 0.25 * std::pow(tail, -0.75);
  return 0.5 + 0.15 * by_rank + 0.35 * by_mass;
}

// The Shiryaev-Roberts test: the sum, over each place where damage may have begun, of the ratios'
// product since then. Its mean grows by at most 1 a token, which bounds the false alarms.
std::optional<Evidence> unlikely_run(std::span<const Scored> tokens, const Sampling& sampling) {
  double sum = 0;
  double since_start = 1;
  std::size_t start = 0;
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    const double ratio = likelihood_ratio(tokens[at], sampling);
    if (since_start <= 1) {
      start = at;
      since_start = 1;
    }
    since_start *= ratio;
    sum = (1 + sum) * ratio;
    if (sum * kFalseAlarms < static_cast<double>(tokens.size())) continue;
    return Evidence{
        Test::kUnlikely, start,
        at == start ? "a token is too unlikely for chance"
                    : fmt::format("a run of {} tokens is too unlikely for chance", at + 1 - start)};
  }
  return std::nullopt;
}

// Some servers report log-probabilities after the temperature, so the reading that fits better
// counts. A served value that is no number is as far off as can be.
std::vector<double> moves_of(std::span<const Scored> tokens, const Sampling& sampling) {
  const auto moves_from = [tokens](auto expected) {
    std::vector<double> moves;
    for (const Scored& token : tokens) {
      const double served = token.served.value_or(0);
      const double move = std::abs(std::max(served, kFloor) - std::max(expected(token), kFloor));
      moves.push_back(!token.served ? 0 : std::isnan(served) ? -kFloor : move);
    }
    return moves;
  };
  std::vector<double> raw = moves_from([](const Scored& token) { return token.logprob; });
  if (is_greedy(sampling) || tokens.empty()) return raw;
  std::vector<double> tempered = moves_from(
      [&sampling](const Scored& token) { return Tempered(token, sampling.temperature).logprob(); });
  return std::ranges::max(raw) <= std::ranges::max(tempered) ? raw : tempered;
}

bool has_served(std::span<const Scored> tokens) {
  return std::ranges::any_of(tokens, [](const Scored& token) { return token.served.has_value(); });
}

}  // namespace

std::vector<Evidence> evidence_against(std::span<const Scored> tokens, const Sampling& sampling,
                                       double noise_limit) {
  std::vector<Evidence> found;
  const std::vector<double> moves = moves_of(tokens, sampling);
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    std::string why = sampling.reshaped ? "" : exclusion(tokens[at], sampling, noise_limit);
    if (!why.empty()) {
      found.push_back({Test::kExcluded, at, std::move(why)});
    } else if (moves[at] > noise_limit) {
      found.push_back(
          {Test::kMoved, at,
           fmt::format("a token's log-probability is {:.1f} nats from the one it was served with",
                       moves[at])});
    }
  }
  if (found.empty() && !sampling.reshaped && !is_greedy(sampling)) {
    if (auto run = unlikely_run(tokens, sampling)) found.push_back(std::move(*run));
  }
  return found;
}

bool can_test(std::span<const Scored> tokens, const Sampling& sampling) {
  return !tokens.empty() && (!sampling.reshaped || has_served(tokens));
}

std::optional<double> largest_move(std::span<const Scored> tokens, const Sampling& sampling) {
  if (!has_served(tokens)) return std::nullopt;
  return std::ranges::max(moves_of(tokens, sampling));
}

}  // namespace cled::verify

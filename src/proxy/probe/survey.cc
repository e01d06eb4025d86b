#include "proxy/probe/survey.h"

#include <fmt/core.h>

#include <algorithm>

namespace cled::proxy {
namespace {

// The largest move among many tokens is noisier than the mean of four.
constexpr double kToleranceOfSamples = 3;
constexpr std::size_t kSamplesToCondemn = 2;
// Of the limit. The pool's usual noise is a third of it at most.
constexpr double kDrift = 0.4;

Targets targets_of(const Dossiers& dossiers) {
  Targets targets;
  for (Dossier* dossier : dossiers) targets.push_back(&dossier->target);
  return targets;
}

template <typename Predicate>
Dossiers those_of(Dossiers dossiers, Predicate holds) {
  std::erase_if(dossiers, [&holds](const Dossier* one) { return !holds(*one); });
  return dossiers;
}

bool is_in_good_standing(const Dossier& one) {
  return one.can_be_compared() && one.ruling == Ruling::Kind::kApproved && !one.replica().sick;
}

}  // namespace

void Survey::take(const Dossiers& some, const ProbePlan& plan) {
  auto prints = prober_.take_whole(targets_of(some), plan.reference(), method_ == Method::kText);
  for (std::size_t i = 0; i < some.size(); ++i) {
    Dossier& dossier = *some[i];
    dossier.latest = std::move(prints[i]);
    dossier.ruling.reset();
    health_.note_probe_problem(dossier.replica(), dossier.target.problem);
  }
}

std::map<Dossier*, Ruling> Survey::rule(const Dossiers& pool, const ProbePlan& plan) {
  const auto has_a_print = [](const Dossier& one) { return one.can_be_compared() && one.latest; };
  std::vector<const Fingerprint*> prints;
  for (const Dossier* one : pool)
    if (one->can_be_compared() && one->latest) prints.push_back(&*one->latest);
  if (prints.empty()) return {};
  method_ = method_for(prints, plan.reference());
  if (method_ == Method::kText)
    take(those_of(
             pool,
             [&](const Dossier& one) { return has_a_print(one) && one.latest->answers.empty(); }),
         plan);

  Dossiers present;
  std::vector<Defendant> defendants;
  for (Dossier* one : pool) {
    if (!one->can_be_compared() || !one->latest) continue;
    present.push_back(one);
    defendants.push_back({&*one->latest, one->approved ? &*one->approved : nullptr,
                          one->joined_late || one->status.restarts != one->restarts_when_approved,
                          one->status.suspect});
  }
  const std::size_t peers =
      those_of(pool, [](const Dossier& one) { return one.replica().is_peer(); }).size();
  Rulings rulings =
      rule_on(defendants, plan.reference(), plan.settings.tolerance, present.size() == peers);
  limit_ = rulings.limit;
  std::map<Dossier*, Ruling> by_dossier;
  for (std::size_t i = 0; i < present.size(); ++i)
    by_dossier[present[i]] = std::move(rulings.each[i]);
  return by_dossier;
}

void Survey::renew(const Dossiers& some, const Dossiers& pool, const ProbePlan& plan) {
  const auto is_news = [](const auto& entry) {
    return entry.second.kind == Ruling::Kind::kAccused && !entry.first->replica().sick;
  };
  take(some, plan);
  const std::map<Dossier*, Ruling> first = rule(pool, plan);
  std::map<Dossier*, Ruling> second = first;
  if (std::ranges::any_of(first, is_news)) {
    take(those_of(pool, [](const Dossier& one) { return one.can_be_compared(); }), plan);
    second = rule(pool, plan);
  }
  for (auto& [dossier, ruling] : second) {
    dossier->ruling = ruling.kind;
    const bool accused = ruling.kind == Ruling::Kind::kAccused;
    if (accused && first.contains(dossier) && first.at(dossier).kind == ruling.kind) {
      health_.condemn(dossier->replica(), Sickness::kFingerprint, ruling.why, Clock::now());
    } else if (accused) {
      dossier->latest.reset();  // So that it is taken again.
    }
    health_.note_probes(dossier->replica(), ruling.distance, accused ? "" : ruling.why);
    if (ruling.kind != Ruling::Kind::kApproved || !dossier->latest) continue;
    // The reference stays, so that small steps add up.
    const auto moved =
        dossier->approved ? distance(*dossier->latest, *dossier->approved, method_) : std::nullopt;
    if (!moved || *moved > limit_) dossier->approved = dossier->latest;
    // Two that have been upgraded vouch for each other only until the pool agrees again.
    dossier->restarts_when_approved = dossier->status.restarts;
    dossier->joined_late = false;
  }
}

Dossiers Survey::glance_at(const Dossiers& some, const ProbePlan& plan) {
  if (some.empty()) return {};
  const Prompts prompts = prompts_for(method_, plan.reference());
  const std::size_t turn = some.front()->turn + 1;
  const auto prints = prober_.take(targets_of(some), method_, {prompts[turn % prompts.size()]});
  Dossiers moved;
  for (std::size_t i = 0; i < some.size(); ++i) {
    Dossier& dossier = *some[i];
    dossier.turn = turn;
    health_.note_probe_problem(dossier.replica(), dossier.target.problem);
    const std::optional<Fingerprint>& print = prints[i];
    if (!print || !dossier.latest || (print->has_nan && dossier.latest->has_nan)) continue;
    if (distance(*print, *dossier.latest, method_).value_or(limit_) >= 0.6 * limit_)
      moved.push_back(&dossier);
  }
  return moved;
}

std::map<Dossier*, double> Survey::outliers_on(const std::string& sample, const Dossiers& some,
                                               const ProbePlan& plan) {
  const auto taken = prober_.take_opening(targets_of(some), sample);
  Dossiers answered;
  std::vector<const Fingerprint*> prints;
  for (std::size_t i = 0; i < some.size(); ++i) {
    const std::optional<Fingerprint>& print = taken[i];
    if (!print || (print->odds.empty() && !print->has_nan)) continue;
    answered.push_back(some[i]);
    prints.push_back(&*print);
  }
  const Comparison comparison =
      compare(prints, nullptr, kToleranceOfSamples * plan.settings.tolerance);
  std::map<Dossier*, double> outliers;
  for (std::size_t i = 0; i < answered.size() && comparison.typical; ++i) {
    if (comparison.findings[i].standing != Comparison::Standing::kAlike)
      outliers[answered[i]] = comparison.findings[i].distance;
  }
  return outliers;
}

bool Survey::has_drifted(const Dossier& dossier) const {
  return is_in_good_standing(dossier) && dossier.latest && dossier.approved &&
         distance(*dossier.latest, *dossier.approved, method_) > kDrift * limit_;
}

void Survey::try_samples(const Prompts& samples, bool thorough, const Dossiers& pool,
                         const ProbePlan& plan) {
  const Dossiers some = those_of(pool, is_in_good_standing);
  if (some.size() < 3 || method_ == Method::kText) return;
  // Plain prompts come early, since they are short and real ones may be long and much alike.
  Prompts prompts = plain_prompts();
  if (!samples.empty()) {
    prompts.insert(prompts.begin(), samples.front());
    prompts.insert(prompts.end(), samples.begin() + 1, samples.end());
  }
  std::map<Dossier*, Prompts> telling;
  for (const std::string& sample : prompts) {
    const auto first = outliers_on(sample, some, plan);
    if (first.empty() && telling.empty() && !thorough) return;
    if (first.empty()) continue;
    for (const auto& [dossier, apart] : outliers_on(sample, some, plan)) {
      if (!first.contains(dossier)) continue;
      telling[dossier].push_back(sample);
      if (telling[dossier].size() < kSamplesToCondemn) continue;
      dossier->telling_samples = telling[dossier];
      const std::string by = apart > 0 ? " by " + distance_text(apart, method_) : "";
      return health_.condemn(dossier->replica(), Sickness::kSamples,
                             fmt::format("within two answers, it differs from its peers{}", by),
                             Clock::now());
    }
  }
}

bool Survey::still_differs(Dossier& dossier, const Dossiers& pool, const ProbePlan& plan) {
  Dossiers some = those_of(pool, is_in_good_standing);
  if (some.size() < 2) return !some.empty();
  some.resize(2);
  some.push_back(&dossier);
  return std::ranges::any_of(dossier.telling_samples, [&](const std::string& sample) {
    return outliers_on(sample, some, plan).contains(&dossier) || !dossier.target.problem.empty();
  });
}

}  // namespace cled::proxy

#include "fleet/outliers.h"

#include <algorithm>

namespace cled::serving {
namespace {

class OutlierTest {
 public:
  using Kind = Assessment::Kind;

  OutlierTest(const std::vector<Probed>& replicas, const Baseline* baseline, double tolerance)
      : replicas_(replicas), has_baseline_(baseline != nullptr) {
    std::vector<const Fingerprint*> prints;
    prints.reserve(replicas.size());
    for (const Probed& one : replicas) prints.push_back(one.print);
    comparison = compare(prints, baseline, tolerance);
  }

  [[nodiscard]] Assessment assess(std::size_t index, bool is_whole_pool) const {
    const Probed& one = replicas_[index];
    const auto [verdict, apart, counts_otherwise] = comparison.findings[index];
    if (verdict == Comparison::Verdict::kBroken)
      return {Kind::kOutlier, std::nullopt, one.print->damage()};
    if (has_baseline_) return against_baseline(one, verdict, apart, is_whole_pool);
    const std::optional<double> moved = move_of(one);
    const bool changed = moved > comparison.limit;
    if (replicas_.size() == 1) {
      if (!changed || (one.restarted && is_whole_pool))
        return {Kind::kApproved, changed ? 0 : moved.value_or(0)};
      return differs(Kind::kOutlier, moved.value_or(0), "its own past");
    }
    if (verdict == Comparison::Verdict::kAlike) return {Kind::kApproved, apart};
    if (moved && !changed && !one.has_bad_answers) {
      // Whoever has changed is the one to answer for it.
      if (verdict == Comparison::Verdict::kUndecided &&
          any_other(one, [this](const Probed& other) { return move_of(other) > comparison.limit; }))
        return {Kind::kApproved, *moved};
      return differs(Kind::kExcused, apart, "its peers", ", but it has not changed");
    }
    // Chance does not damage two machines alike.
    if (one.restarted && !one.has_bad_answers &&
        any_other(one, [&](const Probed& other) { return other.restarted && agree(one, other); }))
      return differs(Kind::kExcused, apart, "its peers",
                     ", but so do another's since a restart, as in an upgrade");
    if (verdict == Comparison::Verdict::kDiffers && counts_otherwise)
      return {Kind::kOutlier, apart,
              "it counts other tokens in the same prompts, so its template differs"};
    if (verdict == Comparison::Verdict::kDiffers)
      return differs(Kind::kOutlier, apart, "its peers");
    if (changed && any_other(one, [this](const Probed& other) { return is_unchanged(other); }))
      return differs(Kind::kOutlier, moved.value_or(0), "its own past");
    if (one.has_bad_answers &&
        !any_other(one, [](const Probed& other) { return other.has_bad_answers; }))
      return differs(Kind::kOutlier, apart, "its peers", ", and its answers are worse");
    return differs(Kind::kUndecided, apart, "its peers", ", and there is no majority");
  }

  Comparison comparison;

 private:
  [[nodiscard]] Assessment against_baseline(const Probed& one, Comparison::Verdict verdict,
                                            double apart, bool is_whole_pool) const {
    if (verdict == Comparison::Verdict::kAlike) return {Kind::kApproved, apart};
    if (is_whole_pool && replicas_.size() > 1 &&
        !any_other(one, [&](const Probed& other) { return !agree(one, other); }))
      return differs(Kind::kExcused, apart, "the baseline",
                     ", but the whole pool agrees, so that may be out of date");
    return differs(Kind::kOutlier, apart, "the baseline");
  }

  [[nodiscard]] Assessment differs(Kind kind, double apart, const char* from,
                                   const char* but = "") const {
    return {kind, apart,
            "its probes differ from " + std::string(from) + " by " +
                distance_text(apart, comparison.method) + but};
  }

  [[nodiscard]] std::optional<double> move_of(const Probed& one) const {
    if (one.approved == nullptr || !one.print->damage().empty()) return std::nullopt;
    return distance(*one.print, *one.approved, comparison.method);
  }

  [[nodiscard]] bool is_unchanged(const Probed& one) const {
    const std::optional<double> moved = move_of(one);
    return moved && *moved <= comparison.limit;
  }

  [[nodiscard]] bool agree(const Probed& one, const Probed& other) const {
    return other.print->damage().empty() &&
           distance(*one.print, *other.print, comparison.method).value_or(0) <= comparison.limit;
  }

  template <typename Predicate>
  [[nodiscard]] bool any_other(const Probed& one, Predicate holds) const {
    return std::ranges::any_of(replicas_,
                               [&](const Probed& other) { return &other != &one && holds(other); });
  }

  const std::vector<Probed>& replicas_;
  bool has_baseline_;
};

}  // namespace

Assessments find_outliers(const std::vector<Probed>& replicas, const Baseline* baseline,
                          double tolerance, bool is_whole_pool) {
  const OutlierTest test(replicas, baseline, tolerance);
  Assessments found{test.comparison.limit, {}};
  for (std::size_t i = 0; i < replicas.size(); ++i)
    found.each.push_back(test.assess(i, is_whole_pool));
  return found;
}

}  // namespace cled::serving

#include "proxy/probe/ruling.h"

#include <algorithm>

namespace cled::proxy {
namespace {

class Court {
 public:
  using Kind = Ruling::Kind;

  Court(const std::vector<Defendant>& defendants, const Baseline* baseline, double tolerance)
      : defendants_(defendants), has_baseline_(baseline != nullptr) {
    std::vector<const Fingerprint*> prints;
    prints.reserve(defendants.size());
    for (const Defendant& one : defendants) prints.push_back(one.print);
    comparison = compare(prints, baseline, tolerance);
  }

  [[nodiscard]] Ruling rule(std::size_t index, bool is_whole_pool) const {
    const Defendant& one = defendants_[index];
    const auto [standing, apart] = comparison.findings[index];
    if (standing == Comparison::Standing::kBroken)
      return {Kind::kAccused, 0, "its log-probabilities are not numbers"};
    if (has_baseline_) return against_baseline(one, standing, apart, is_whole_pool);
    const std::optional<double> moved = move_of(one);
    const bool changed = moved > comparison.limit;
    if (defendants_.size() == 1) {
      if (!changed || (one.restarted && is_whole_pool))
        return {Kind::kApproved, changed ? 0 : moved.value_or(0)};
      return ruling(Kind::kAccused, moved.value_or(0), "its own past");
    }
    if (standing == Comparison::Standing::kAlike) return {Kind::kApproved, apart};
    if (moved && !changed && !one.suspect) {
      // Whoever has changed is the one to answer for it.
      if (standing == Comparison::Standing::kUndecided &&
          any_other(one,
                    [this](const Defendant& other) { return move_of(other) > comparison.limit; }))
        return {Kind::kApproved, *moved};
      return ruling(Kind::kExcused, apart, "its peers", ", but it has not changed");
    }
    // Chance does not damage two machines alike.
    if (one.restarted && !one.suspect && any_other(one, [&](const Defendant& other) {
          return other.restarted && agree(one, other);
        }))
      return ruling(Kind::kExcused, apart, "its peers",
                    ", but so do another's since a restart, as in an upgrade");
    if (standing == Comparison::Standing::kDiffers)
      return ruling(Kind::kAccused, apart, "its peers");
    if (changed && any_other(one, [this](const Defendant& other) { return is_unchanged(other); }))
      return ruling(Kind::kAccused, moved.value_or(0), "its own past");
    if (one.suspect && !any_other(one, [](const Defendant& other) { return other.suspect; }))
      return ruling(Kind::kAccused, apart, "its peers", ", and its answers are worse");
    return ruling(Kind::kUndecided, apart, "its peers", ", and there is no majority");
  }

  Comparison comparison;

 private:
  [[nodiscard]] Ruling against_baseline(const Defendant& one, Comparison::Standing standing,
                                        double apart, bool is_whole_pool) const {
    if (standing == Comparison::Standing::kAlike) return {Kind::kApproved, apart};
    if (is_whole_pool && defendants_.size() > 1 &&
        !any_other(one, [&](const Defendant& other) { return !agree(one, other); }))
      return ruling(Kind::kExcused, apart, "the baseline",
                    ", but the whole pool agrees, so that may be out of date");
    return ruling(Kind::kAccused, apart, "the baseline");
  }

  [[nodiscard]] Ruling ruling(Kind kind, double apart, const char* from,
                              const char* but = "") const {
    return {kind, apart,
            "its probes differ from " + std::string(from) + " by " +
                distance_text(apart, comparison.method) + but};
  }

  [[nodiscard]] std::optional<double> move_of(const Defendant& one) const {
    if (one.approved == nullptr || one.print->has_nan) return std::nullopt;
    return distance(*one.print, *one.approved, comparison.method);
  }

  [[nodiscard]] bool is_unchanged(const Defendant& one) const {
    const std::optional<double> moved = move_of(one);
    return moved && *moved <= comparison.limit;
  }

  [[nodiscard]] bool agree(const Defendant& one, const Defendant& other) const {
    return !other.print->has_nan &&
           distance(*one.print, *other.print, comparison.method).value_or(0) <= comparison.limit;
  }

  template <typename Predicate>
  [[nodiscard]] bool any_other(const Defendant& one, Predicate holds) const {
    return std::ranges::any_of(
        defendants_, [&](const Defendant& other) { return &other != &one && holds(other); });
  }

  const std::vector<Defendant>& defendants_;
  bool has_baseline_;
};

}  // namespace

Rulings rule_on(const std::vector<Defendant>& defendants, const Baseline* baseline,
                double tolerance, bool is_whole_pool) {
  const Court court(defendants, baseline, tolerance);
  Rulings rulings{court.comparison.method, court.comparison.limit, {}};
  for (std::size_t i = 0; i < defendants.size(); ++i)
    rulings.each.push_back(court.rule(i, is_whole_pool));
  return rulings;
}

}  // namespace cled::proxy

#include "lab/study/protocols.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "lab/study/performance.h"

namespace cled::lab::study {
namespace {

using Splits = std::vector<training::Split>;

// Other faults than those in one number have no role.
bool has_role(const Changed& changed, Role role) {
  return changed.flip.fault.mask != 0 && changed.flip.role == role;
}

struct Omission {
  const char* name;
  bool (*omits)(const Changed&);
};

constexpr std::array<Omission, 4> kOmissions = {{
    {"W_F1", [](const Changed& one) { return has_role(one, Role::kActivated); }},
    {"harmless texts", [](const Changed& one) { return !one.output.harmful; }},
    {"W_F1 and harmless texts",
     [](const Changed& one) { return has_role(one, Role::kActivated) || !one.output.harmful; }},
    // The paper holds these responsible for nearly all the damage.
    {"all but W_V, W_O, W_F2 and W_Fo",
     [](const Changed& one) {
       return !has_role(one, Role::kValue) && !has_role(one, Role::kOutput) &&
              !has_role(one, Role::kGated) && !has_role(one, Role::kFeedForwardOutput);
     }},
}};

bool has_both_classes(const Corpus& corpus, const training::Split& split) {
  return !split.train.empty() && corpus.rows[split.train.front()].changed == nullptr &&
         corpus.rows[split.train.back()].changed != nullptr;
}

// Each erroneous text takes a healthy one with it, so the classes stay balanced. Null if too few
// are left.
Json accuracy_without(const Corpus& corpus, Splits splits, const Omission& omission,
                      const Learner& learn) {
  const std::size_t healthy = corpus.rows.size() / 2;
  const auto is_omitted = [&](std::size_t row) {
    return omission.omits(*corpus.rows[healthy + row % healthy].changed);
  };
  for (training::Split& split : splits) {
    std::erase_if(split.train, is_omitted);
    std::erase_if(split.test, is_omitted);
    if (!has_both_classes(corpus, split)) return nullptr;
  }
  const Json found = performance(corpus, cross_validate(corpus, splits, learn));
  return {{"texts", found["texts"]}, {"accuracy", found["accuracy"]}};
}

// A role's accuracy is that on its erroneous texts and as many healthy ones.
Json by_role(const Corpus& corpus, std::span<const Scored> scored) {
  const Estimate alarms = false_positive_rate(corpus, scored);
  Json roles = Json::object();
  for (std::size_t index = 0; index < kRoleNames.size(); ++index) {
    const auto is_of_role = [index](const Changed& one) {
      return has_role(one, static_cast<Role>(index));
    };
    const auto texts = std::ranges::count_if(corpus.rows, [&](const Corpus::Row& row) {
      return row.changed != nullptr && is_of_role(*row.changed);
    });
    if (texts == 0) continue;
    const Estimate recall = recall_among(corpus, scored, is_of_role);
    roles[std::string(kRoleNames[index])] = {
        {"texts", texts},
        {"accuracy",
         Estimate{(recall.value + 1 - alarms.value) / 2, (recall.low + 1 - alarms.high) / 2,
                  (recall.high + 1 - alarms.low) / 2}}};
  }
  return roles;
}

}  // namespace

Json protocols(const Corpus& authors, const Corpus& ours, std::uint64_t seed,
               const Progress& progress) {
  const Learner learn = forest_learner({}, seed);
  const auto measure = [&](const Corpus& corpus, const Splits& splits) {
    const std::vector<Scored> scored = cross_validate(corpus, splits, learn);
    Json found = {{"all", performance(corpus, scored)}, {"roles", by_role(corpus, scored)}};
    for (const Omission& omission : kOmissions) {
      progress("leaving texts out", found["without"].size(), kOmissions.size());
      found["without"][omission.name] = accuracy_without(corpus, splits, omission, learn);
    }
    return found;
  };
  const Splits fifths = authors.fifth_line_splits();
  Json found = {{"authors", measure(authors, fifths)},
                {"unseen", measure(ours, ours.unseen_splits())}};
  found["authors"]["their_split"] =
      performance(authors, cross_validate(authors, std::span(fifths).first(1), learn));
  found["authors"]["unchanged"] = authors.unchanged.size();
  return found;
}

}  // namespace cled::lab::study

#include "lab/study/detection.h"

#include <nlohmann/json.hpp>

#include "base/random.h"
#include "features/paper/features.h"
#include "lab/study/performance.h"
#include "training/train.h"

namespace cled::lab::study {
namespace {

using Splits = std::vector<training::Split>;

Json settings_json(const forest::Settings& settings) {
  return {{"trees", settings.trees},
          {"max_depth", settings.max_depth},
          {"features_per_split",
           settings.features_per_split == 0 ? Json("sqrt") : Json(settings.features_per_split)},
          {"impurity", settings.impurity == forest::Impurity::kGini ? "gini" : "entropy"},
          {"min_samples_leaf", settings.min_samples_leaf},
          {"min_samples_split", settings.min_samples_split}};
}

// The AUROC that is lost when one feature's values are shuffled among the texts.
Json importance(const Corpus& corpus, const Splits& splits, const Learner& learn,
                std::uint64_t seed) {
  const forest::Samples& samples = corpus.dataset.samples;
  std::vector<Scored> whole;
  std::vector<std::vector<Scored>> without(samples.feature_count);
  Random random(seed);
  for (const training::Split& split : splits) {
    const Classifier classify = learn(samples, split.train);
    for (const std::size_t row : split.test) {
      whole.push_back({row, classify(samples.row(row))});
      for (std::size_t feature = 0; feature < samples.feature_count; ++feature) {
        std::vector values(samples.row(row).begin(), samples.row(row).end());
        values[feature] = samples.row(random.below(samples.size()))[feature];
        without[feature].push_back({row, classify(values)});
      }
    }
  }
  std::multimap<double, std::string_view, std::greater<>> by_loss;
  for (std::size_t feature = 0; feature < without.size(); ++feature) {
    by_loss.emplace(auroc(corpus, whole) - auroc(corpus, without[feature]),
                    features::paper::kFeatures[feature].name);
  }
  Json found = Json::array();
  for (const auto& [loss, name] : by_loss)
    found.push_back({{"feature", name}, {"auroc_loss", loss}});
  return found;
}

Json learning_curve(const Corpus& corpus, Splits splits, const Learner& learn, std::uint64_t seed) {
  Random random(seed);
  for (training::Split& split : splits) random.shuffle(split.train);
  Json points = Json::array();
  for (const std::size_t divisor : {8, 4, 2, 1}) {
    Splits smaller = splits;
    std::size_t rows = 0;
    for (training::Split& split : smaller) {
      split.train.resize((split.train.size() + divisor - 1) / divisor);
      std::ranges::sort(split.train);
      rows += split.train.size();
    }
    points.push_back({{"trained_on", rows / splits.size()},
                      {"unseen", performance(corpus, cross_validate(corpus, smaller, learn))}});
  }
  return points;
}

// As if a reworded answer were no error.
Splits without_harmless(const Corpus& corpus, Splits splits) {
  const auto is_harmless = [&](std::size_t row) {
    return corpus.rows[row].changed != nullptr && !corpus.rows[row].changed->output.harmful;
  };
  for (training::Split& split : splits) {
    std::erase_if(split.train, is_harmless);
    std::erase_if(split.test, is_harmless);
  }
  return splits;
}

Json recall_by_kind(const Corpus& corpus, std::span<const Scored> scored) {
  Json kinds = Json::array();
  for (std::size_t kind = 0; kind < kKindNames.size(); ++kind) {
    const auto is_of_kind = [kind](const Changed& changed) {
      return changed.kind == static_cast<Kind>(kind);
    };
    const auto count = std::ranges::count_if(corpus.rows, [&](const Corpus::Row& row) {
      return row.changed != nullptr && is_of_kind(*row.changed);
    });
    kinds.push_back({{"kind", kKindNames[kind]},
                     {"texts", count},
                     {"recall", recall_among(corpus, scored, is_of_kind)}});
  }
  return kinds;
}

}  // namespace

bool is_large_enough(const Corpus& corpus) {
  constexpr std::size_t kFewestOfEachClass = 25;
  const auto has_both_classes = [&](const training::Split& split) {
    std::array<bool, 2> has{};
    for (const std::size_t row : split.train) has[corpus.dataset.samples.corrupted[row]] = true;
    return has[0] && has[1];
  };
  return corpus.rows.size() >= 2 * kFewestOfEachClass && corpus.faults.size() >= kFolds &&
         std::ranges::all_of(without_harmless(corpus, corpus.unseen_splits()), has_both_classes);
}

Json detection(const Corpus& corpus, std::uint64_t seed, const Progress& progress) {
  const Splits random = corpus.random_splits(seed);
  const Splits unseen = corpus.unseen_splits();
  const forest::Settings tuned =
      training::tune(corpus.dataset, random.front().train, seed, progress);
  const Learner table_v = forest_learner({}, seed);
  const auto measure = [&](std::span<const training::Split> splits, const Learner& learn) {
    return performance(corpus, cross_validate(corpus, splits, learn));
  };

  Json found;
  const std::vector<std::pair<const char*, Learner>> learners = {
      {"forest", table_v},
      {"tuned_forest", forest_learner(tuned, seed)},
      {"tree", tree_learner(seed)},
      {"linear", linear_learner()}};
  for (const auto& [name, learn] : learners) {
    progress("comparing classifiers", found["classifiers"].size(), learners.size());
    found["classifiers"][name] = {{"paper_split", measure(std::span(random).first(1), learn)},
                                  {"random", measure(random, learn)},
                                  {"unseen", measure(unseen, learn)}};
  }
  found["tuned_settings"] = settings_json(tuned);
  found["importance"] = importance(corpus, unseen, table_v, seed);
  found["learning_curve"] = learning_curve(corpus, unseen, table_v, seed);
  found["harmful_only"] = measure(without_harmless(corpus, unseen), table_v);
  found["kinds"] = recall_by_kind(corpus, cross_validate(corpus, unseen, table_v));
  return found;
}

}  // namespace cled::lab::study

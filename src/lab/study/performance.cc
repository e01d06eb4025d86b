#include "lab/study/performance.h"

#include <nlohmann/json.hpp>

#include "training/evaluation.h"

namespace cled::lab::study {
namespace {

training::Evaluation evaluate_all(const Corpus& corpus, std::span<const Scored> scored) {
  training::Scores scores;
  for (const auto [row, score] : scored)
    (corpus.rows[row].changed != nullptr ? scores.corrupted : scores.healthy).push_back(score);
  return training::evaluate(std::move(scores), kPaperThreshold);
}

// Accuracy, AUROC, and then detection at each rate of re-computation.
std::vector<Estimate> joint_estimates(const Corpus& corpus, std::span<const Scored> scored) {
  std::vector<std::vector<Scored>> units;
  std::map<std::uint32_t, std::vector<Scored>> by_fault;
  for (const Scored& one : scored) {
    (corpus.rows[one.row].changed != nullptr ? by_fault[corpus.dataset.keys[one.row].group]
                                             : units.emplace_back())
        .push_back(one);
  }
  const std::size_t healthy = units.size();
  for (auto& entry : by_fault) units.push_back(std::move(entry.second));

  std::vector<Estimate> found =
      resample({healthy, by_fault.size()}, [&](std::span<const std::size_t> drawn) {
        std::vector<Scored> sample;
        for (const std::size_t unit : drawn)
          sample.insert(sample.end(), units[unit].begin(), units[unit].end());
        const training::Evaluation evaluation = evaluate_all(corpus, sample);
        std::vector<double> values = {evaluation.accuracy, evaluation.auroc};
        for (const training::Detection& point : evaluation.detection)
          values.push_back(point.recall);
        return values;
      });
  std::vector<double> sizes(units.size());
  std::ranges::transform(units, sizes.begin(),
                         [](const auto& unit) { return static_cast<double>(unit.size()); });
  for (std::size_t i = 0; i < found.size(); ++i)
    found[i] = as_share(found[i], trials_in(std::span(sizes).subspan(i < 2 ? 0 : healthy)));
  return found;
}

}  // namespace

Estimate false_positive_rate(const Corpus& corpus, std::span<const Scored> scored) {
  std::vector<Fraction> texts;
  for (const auto [row, score] : scored) {
    if (corpus.rows[row].changed == nullptr)
      texts.push_back({score >= kPaperThreshold ? 1.0 : 0.0, 1});
  }
  return rate_of(texts);
}

std::vector<Scored> cross_validate(const Corpus& corpus, std::span<const training::Split> splits,
                                   const Learner& learn) {
  const forest::Samples& samples = corpus.dataset.samples;
  std::vector<Scored> scored;
  for (const training::Split& split : splits) {
    const Classifier classify = learn(samples, split.train);
    for (const std::size_t row : split.test) scored.push_back({row, classify(samples.row(row))});
  }
  return scored;
}

Estimate recall_among(const Corpus& corpus, std::span<const Scored> scored,
                      const std::function<bool(const Changed&)>& is_of_sort) {
  std::vector<Fraction> faults(corpus.faults.size());
  for (const auto [row, score] : scored) {
    const Changed* changed = corpus.rows[row].changed;
    if (changed == nullptr || !is_of_sort(*changed)) continue;
    Fraction& fault = faults[corpus.faults.at(changed->flip.fault.name())];
    fault.part += score >= kPaperThreshold ? 1 : 0;
    ++fault.whole;
  }
  return rate_of(faults);
}

Json performance(const Corpus& corpus, std::span<const Scored> scored) {
  const std::vector<Estimate> joint = joint_estimates(corpus, scored);
  const Estimate recall = recall_among(corpus, scored, [](const Changed& /*any*/) { return true; });
  const auto does_harm = [](const Changed& changed) { return changed.output.harmful; };
  const auto has_text = [&](const Changed& changed) {
    return does_harm(changed) && changed.kind != Kind::kEmpty;
  };
  Json found = {
      {"texts", scored.size()},
      {"accuracy", joint[0]},
      {"recall", recall},
      {"false_negative_rate", Estimate{1 - recall.value, 1 - recall.high, 1 - recall.low}},
      {"false_positive_rate", false_positive_rate(corpus, scored)},
      {"harmful_recall", recall_among(corpus, scored, does_harm)},
      {"harmful_not_blank_recall", recall_among(corpus, scored, has_text)},
      {"auroc", joint[1]},
      {"recall_at_1_percent", nullptr},
      {"curve", Json::array()}};
  auto estimate = joint.begin() + 2;
  for (const training::Detection& point : evaluate_all(corpus, scored).detection) {
    if (point.resolved)
      found["curve"].push_back({{"recomputation", point.recomputation}, {"recall", *estimate}});
    if (point.resolved && point.recomputation == 0.01) found["recall_at_1_percent"] = *estimate;
    ++estimate;
  }
  return found;
}

double auroc(const Corpus& corpus, std::span<const Scored> scored) {
  return evaluate_all(corpus, scored).auroc;
}

}  // namespace cled::lab::study

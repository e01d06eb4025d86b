#include "lab/study/windows.h"

#include <nlohmann/json.hpp>

#include "lab/study/performance.h"
#include "training/windows.h"

namespace cled::lab::study {

training::Dataset with_contexts(const Corpus& corpus, const std::filesystem::path& file,
                                const Outputs& outputs, const InputSource& inputs,
                                const std::string& prefix, const Progress& progress) {
  training::Dataset dataset =
      training::read_dataset({.files = {file}, .fields = {}}, FeatureSet::kAll, progress);
  std::vector<std::string> prompts;
  for_each_input(inputs, [&](const Input& input) { prompts.push_back(prefix + input.text); });
  for (std::size_t row = 0; row < corpus.rows.size(); ++row) {
    training::Example& example = dataset.examples[row];
    const auto [input, changed] = corpus.rows[row];
    example.prompt = prompts[input];
    if (changed == nullptr) continue;
    example.onset =
        std::ranges::mismatch(example.text, outputs.healthy[input].text).in1 - example.text.begin();
  }
  return dataset;
}

Json window_detection(const Corpus& corpus, const training::Dataset& examples, std::uint64_t seed,
                      const Progress& progress) {
  const std::vector<training::Split> random = corpus.random_splits(seed);
  const std::vector<training::Split> unseen = corpus.unseen_splits();
  std::size_t done = 0;
  const auto measure = [&](std::span<const training::Split> splits) {
    std::vector<Scored> scored;
    for (const training::Split& split : splits) {
      progress("training window detectors", done++, 1 + unseen.size());
      const detail::Scorer scorer =
          training::fit_windows(examples, split.train, {}, seed, ignore_progress);
      for (const std::size_t row : split.test) {
        const training::Example& example = examples.examples[row];
        scored.push_back(
            {row, detail::score(scorer, example.text, example.prompt, example.ending)});
      }
    }
    return performance(corpus, scored);
  };
  return {{"paper_split", measure(std::span(random).first(1))}, {"unseen", measure(unseen)}};
}

}  // namespace cled::lab::study

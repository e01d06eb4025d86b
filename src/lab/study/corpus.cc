#include "lab/study/corpus.h"

#include <array>
#include <numeric>

#include "base/random.h"
#include "records/writer.h"

namespace cled::lab::study {

std::vector<training::Split> Corpus::random_splits(std::uint64_t seed) const {
  std::vector<std::size_t> order(rows.size());
  std::iota(order.begin(), order.end(), 0);
  Random(seed).shuffle(order);
  std::vector<training::Split> splits(kFolds);
  std::array<std::size_t, 2> dealt{};
  for (const std::size_t row : order) {
    const std::size_t own = dealt[dataset.samples.corrupted[row]]++ % kFolds;
    for (std::size_t fold = 0; fold < kFolds; ++fold)
      (fold == own ? splits[fold].test : splits[fold].train).push_back(row);
  }
  return splits;
}

std::size_t Corpus::unseen_split_for(std::size_t input, const Fault* fault) const {
  const auto known = fault != nullptr ? faults.find(fault->name()) : faults.end();
  // Healthy texts get a fold of faults too, so that training stays balanced.
  const std::size_t number = known != faults.end() ? known->second : input / kFolds;
  return input % kFolds * kFolds + number % kFolds;
}

std::vector<training::Split> Corpus::unseen_splits() const {
  std::vector<training::Split> splits(kFolds * kFolds);
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const Changed* changed = rows[row].changed;
    const std::size_t own =
        unseen_split_for(rows[row].input, changed != nullptr ? &changed->flip.fault : nullptr);
    splits[own].test.push_back(row);
    for (std::size_t other = 0; other < splits.size(); ++other) {
      if (other / kFolds != own / kFolds && other % kFolds != own % kFolds)
        splits[other].train.push_back(row);
    }
  }
  return splits;
}

Corpus make_corpus(const Results& results, const Outputs& outputs, std::uint64_t seed,
                   const std::filesystem::path& file, const Progress& progress) {
  Corpus corpus;
  records::LineWriter out(file);
  auto changed = outputs.texts.begin();
  draw_balanced(results, kMaxInputs, seed, [&](const Entry& entry, const Output& output) {
    out.write(record_line(entry, output));
    corpus.rows.push_back({output.input, nullptr});
    if (!entry.flip) return;
    while (changed->number != entry.number || changed->output.input != output.input) ++changed;
    corpus.rows.back().changed = &*changed;
    corpus.faults.try_emplace(entry.flip->fault.name(), corpus.faults.size());
  });
  out.commit();
  corpus.dataset =
      training::read_dataset({.files = {file}, .fields = {}}, FeatureSet::kPaper, progress);
  return corpus;
}

}  // namespace cled::lab::study

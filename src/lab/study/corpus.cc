#include "lab/study/corpus.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "base/random.h"
#include "records/writer.h"

namespace cled::lab::study {
namespace {

// Writes the rows, and reads them back as any user's data set is read.
void store(Corpus& corpus, const Outputs& outputs, const std::filesystem::path& file,
           const Progress& progress) {
  records::LineWriter out(file);
  for (const auto [input, changed] : corpus.rows) {
    if (changed == nullptr) {
      out.write(record_line({}, outputs.healthy[input]));
      continue;
    }
    out.write(record_line({.number = changed->number, .flip = changed->flip}, changed->output));
    corpus.faults.try_emplace(changed->flip.fault.name(), corpus.faults.size());
  }
  out.commit();
  corpus.dataset =
      training::read_dataset({.files = {file}, .fields = {}}, FeatureSet::kPaper, progress);
}

}  // namespace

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

std::vector<training::Split> Corpus::fifth_line_splits() const {
  std::vector<training::Split> splits(kFolds);
  for (std::size_t row = 0; row < rows.size(); ++row) {
    for (std::size_t fold = 0; fold < kFolds; ++fold)
      (fold == row % kFolds ? splits[fold].test : splits[fold].train).push_back(row);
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
  auto changed = outputs.texts.begin();
  draw_balanced(results, kMaxInputs, seed, [&](const Entry& entry, const Output& output) {
    corpus.rows.push_back({output.input, nullptr});
    if (!entry.flip) return;
    while (changed->number != entry.number || changed->output.input != output.input) ++changed;
    corpus.rows.back().changed = &*changed;
  });
  store(corpus, outputs, file, progress);
  return corpus;
}

Corpus make_authors_corpus(const Results& results, const Outputs& outputs, std::size_t relevant,
                           const std::filesystem::path& file, const Progress& progress) {
  const Schedule& schedule = results.schedule();
  const std::size_t run = (schedule.inputs + relevant - 1) / relevant;
  std::map<std::pair<std::size_t, std::size_t>, const Changed*> changed;
  for (const Changed& one : outputs.texts) changed[{one.number, one.output.input}] = &one;

  Corpus corpus;
  for (std::size_t input = 0; input < schedule.inputs; ++input)
    corpus.rows.push_back({input, nullptr});
  results.for_each_fault([&](const FaultResult& result) {
    if (!result.flip) return;
    for (std::size_t i = 0; i < run && corpus.rows.size() < 2 * schedule.inputs; ++i) {
      const std::size_t input = (schedule.first_input(result.number) + i) % schedule.inputs;
      const Changed*& line = changed[{result.number, input}];
      if (line == nullptr) {
        Changed same{result.number, *result.flip, outputs.healthy[input]};
        same.output.changed = true;  // It is the label.
        line = corpus.unchanged.emplace_back(std::make_unique<const Changed>(same)).get();
      }
      corpus.rows.push_back({input, line});
    }
  });
  store(corpus, outputs, file, progress);
  return corpus;
}

}  // namespace cled::lab::study

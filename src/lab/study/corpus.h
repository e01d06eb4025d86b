#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "lab/study/outputs.h"
#include "training/split.h"

namespace cled::lab::study {

inline constexpr std::size_t kFolds = 5;

// A data set, and the ways to split it. Its healthy rows come first. It points into its Outputs.
struct Corpus {
  struct Row {
    std::size_t input;
    const Changed* changed;  // Null for a healthy text.
  };

  training::Dataset dataset;
  std::vector<Row> rows;
  std::map<std::string, std::size_t> faults;              // By name, numbered from 0.
  std::vector<std::unique_ptr<const Changed>> unchanged;  // For the rows that Outputs lacks.

  // The paper's way, five times over: texts are dealt out with no regard to fault or input.
  [[nodiscard]] std::vector<training::Split> random_splits(std::uint64_t seed) const;

  // The authors' way: every fifth row is tested. They began at the first, as the first split does.
  [[nodiscard]] std::vector<training::Split> fifth_line_splits() const;

  // One for each fold of inputs with each fold of faults, trained on neither. So every text is
  // tested exactly once, by a classifier that saw neither its input nor its fault.
  [[nodiscard]] std::vector<training::Split> unseen_splits() const;
  // The one of those that may judge such a text. `fault` is null for a healthy run.
  [[nodiscard]] std::size_t unseen_split_for(std::size_t input, const Fault* fault) const;
};

// Draws the data set from `results`, which gave outputs.texts, and writes it. Throws Error.
Corpus make_corpus(const Results& results, const Outputs& outputs, std::uint64_t seed,
                   const std::filesystem::path& file, const Progress& progress);

// The same for the authors' protocol: every healthy text, and the next run of inputs from each
// relevant fault, all labelled as errors, even those that the fault left unchanged.
Corpus make_authors_corpus(const Results& results, const Outputs& outputs, std::size_t relevant,
                           const std::filesystem::path& file, const Progress& progress);

}  // namespace cled::lab::study

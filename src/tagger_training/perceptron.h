#pragma once

#include <string>
#include <vector>

#include "base/progress.h"
#include "tagger_training/treebank.h"
#include "text/tagger.h"

namespace cled::tagger_training {

// The weights for text::Tagger. The same sentences give the same bytes.
std::string train_tagger(const std::vector<Sentence>& sentences, const Progress& progress);

// The share of the treebank's words that the tagger, given only the raw text, both delimits and
// tags as the treebank does.
double accuracy(const text::Tagger& tagger, const std::vector<Sentence>& sentences);

}  // namespace cled::tagger_training

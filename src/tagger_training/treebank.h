#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "text/tags.h"

namespace cled::tagger_training {

struct TaggedWord {
  std::size_t start;  // Bytes of the sentence's text.
  std::size_t end;
  text::Tag tag;
};

struct Sentence {
  std::string text;
  std::vector<TaggedWord> words;
};

// Reads CoNLL-U with "# text" comments and Penn tags, which become universal ones. Throws Error.
std::vector<Sentence> read_treebank(const std::string& file);

}  // namespace cled::tagger_training

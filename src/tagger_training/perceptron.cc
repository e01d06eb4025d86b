#include "tagger_training/perceptron.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

#include "base/random.h"
#include "text/tagger_features.h"

namespace cled::tagger_training {
namespace {

using text::FeatureRows;
using text::kTagCount;
using text::Tag;
using text::Token;

constexpr int kEpochs = 20;
// The right tag must win by this much, with some features hidden at random. Both make suffixes and
// context carry weight, which is all there is to go on for unknown words.
constexpr int kMargin = 24;
constexpr double kDropout = 0.15;

struct Example {
  std::vector<Token> tokens;
  std::vector<Tag> tags;
};

// Training uses our own tokens, so that it sees what tagging will. A token takes the tag of the
// first treebank word that it overlaps.
std::vector<Example> examples_of(const std::vector<Sentence>& sentences) {
  std::vector<Example> examples;
  for (const Sentence& sentence : sentences) {
    if (sentence.words.empty()) continue;
    text::Tokenizer tokenizer(sentence.text);
    auto word = sentence.words.begin();
    for (auto tokens = tokenizer.next_sentence(); !tokens.empty();
         tokens = tokenizer.next_sentence()) {
      Example& example = examples.emplace_back(Example{{tokens.begin(), tokens.end()}, {}});
      for (const Token& token : tokens) {
        while (word->end <= token.start && word + 1 != sentence.words.end()) ++word;
        example.tags.push_back(word->tag);
      }
    }
  }
  return examples;
}

class Perceptron {
 public:
  // Learns from one token and returns the tag that it would have guessed.
  Tag learn(std::span<const std::uint32_t> rows, Tag truth) {
    std::array<int, kTagCount> scores{};
    for (const std::uint32_t row : rows) {
      for (std::size_t tag = 0; tag < kTagCount; ++tag) scores[tag] += weights_[row][tag].value;
    }
    const auto best = [&scores] { return std::ranges::max_element(scores) - scores.begin(); };
    const auto guess = best();
    const auto right = static_cast<std::ptrdiff_t>(truth);
    scores[right] -= kMargin;
    ++steps_;
    if (const auto rival = best(); rival != right) {
      for (const std::uint32_t row : rows) {
        weights_[row][right].add(1, steps_);
        weights_[row][rival].add(-1, steps_);
      }
    }
    return static_cast<Tag>(guess);
  }

  // The mean of each weight over all steps, scaled to one byte.
  [[nodiscard]] std::string averaged() const {
    double largest = 1;
    for (const auto& row : weights_) {
      for (const Weight& weight : row) largest = std::max(largest, std::abs(weight.mean(steps_)));
    }
    std::string bytes(text::kRowCount * text::kRowBytes, '\0');
    for (std::size_t row = 0; row < text::kRowCount; ++row) {
      for (std::size_t tag = 0; tag < kTagCount; ++tag) {
        const long scaled = std::lround(weights_[row][tag].mean(steps_) / largest * 127);
        bytes[row * text::kRowBytes + tag] = static_cast<char>(text::kZeroWeight + scaled);
      }
    }
    return bytes;
  }

 private:
  struct Weight {
    int value = 0;
    std::int64_t changes_by_step = 0;

    void add(int change, std::int64_t step) {
      value += change;
      changes_by_step += change * step;
    }
    [[nodiscard]] double mean(std::int64_t steps) const {
      return value - static_cast<double>(changes_by_step) / static_cast<double>(steps);
    }
  };

  std::vector<std::array<Weight, kTagCount>> weights_{text::kRowCount};
  std::int64_t steps_ = 1;
};

}  // namespace

std::string train_tagger(const std::vector<Sentence>& sentences, const Progress& progress) {
  std::vector<Example> examples = examples_of(sentences);
  Perceptron perceptron;
  Random random(0);
  for (int epoch = 0; epoch < kEpochs; ++epoch) {
    random.shuffle(examples);
    for (const Example& example : examples) {
      text::TagHistory history;
      for (std::size_t i = 0; i < example.tokens.size(); ++i) {
        FeatureRows rows = text::feature_rows(example.tokens, i, history);
        std::size_t kept = 0;
        for (const std::uint32_t row : rows) {
          if (random.unit() >= kDropout) rows[kept++] = row;
        }
        history.push(perceptron.learn({rows.data(), kept}, example.tags[i]));
      }
    }
    progress("training", epoch + 1, kEpochs);
  }
  return perceptron.averaged();
}

double accuracy(const text::Tagger& tagger, const std::vector<Sentence>& sentences) {
  std::size_t words = 0;
  std::size_t right = 0;
  std::array<Tag, text::Tokenizer::kMaxSentence> tags{};
  for (const Sentence& sentence : sentences) {
    words += sentence.words.size();
    text::Tokenizer tokenizer(sentence.text);
    for (auto tokens = tokenizer.next_sentence(); !tokens.empty();
         tokens = tokenizer.next_sentence()) {
      tagger.tag(tokens, tags);
      for (std::size_t i = 0; i < tokens.size(); ++i) {
        right += std::ranges::count_if(sentence.words, [&](const TaggedWord& word) {
          return word.start == tokens[i].start && word.end == tokens[i].end && word.tag == tags[i];
        });
      }
    }
  }
  return static_cast<double>(right) / static_cast<double>(words);
}

}  // namespace cled::tagger_training

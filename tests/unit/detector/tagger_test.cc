#include "text/tagger.h"

#include <algorithm>

#include "support.h"
#include "tagger_training/perceptron.h"
#include "text/tagger_features.h"

namespace cled::tests {
namespace {

using namespace text;

Tag plain_best_tag(std::string_view weights, const FeatureRows& rows) {
  std::array<int, kTagCount> sums{};
  for (const std::uint32_t row : rows) {
    for (std::size_t tag = 0; tag < kTagCount; ++tag) {
      sums[tag] += static_cast<unsigned char>(weights[row * kRowBytes + tag]);
    }
  }
  return static_cast<Tag>(std::ranges::max_element(sums) - sums.begin());
}

TEST(Tagger, EqualsThePlainVersion) {
  const Tagger tagger = Tagger::builtin();
  for_all([&] {
    const std::string text = *any_text();
    Tokenizer tokenizer(text);
    const auto tokens = tokenizer.next_sentence();
    std::vector<Tag> tags(tokens.size());
    tagger.tag(tokens, tags);
    TagHistory history;
    for (std::size_t i = 0; i < tokens.size(); ++i) {
      RC_ASSERT(tags[i] == plain_best_tag(tagger.weights(), feature_rows(tokens, i, history)));
      history.push(tags[i]);
    }
  });
}

TEST(Tagger, TrainingLearnsItsSentences) {
  const auto sentences =
      tagger_training::read_treebank(project_file("tests/data/two-sentences.conllu"));
  const std::string weights = tagger_training::train_tagger(sentences, ignore_progress);
  EXPECT_EQ(tagger_training::accuracy(Tagger(weights), sentences), 1);
  EXPECT_LT(tagger_training::accuracy(Tagger(std::string(weights.size(), '\0')), sentences), 0.5);
}

TEST(Tagger, ReachesItsTargetOnTheTreebank) {
  const auto treebank = project_file("../shared/data/pos/en_ewt-ud-test.conllu.gz");
  if (!exists(treebank)) GTEST_SKIP() << "needs " << treebank;
  EXPECT_GE(tagger_training::accuracy(Tagger::builtin(), tagger_training::read_treebank(treebank)),
            0.94);
}

}  // namespace
}  // namespace cled::tests

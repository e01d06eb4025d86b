#include "lab/faults/trials.h"

#include <deque>
#include <map>

#include "base/random.h"
#include "lab/faults/population.h"
#include "lab/runtime/model/load.h"
#include "support.h"

namespace cled::lab {
namespace {

std::unique_ptr<const Model> tiny_model(const std::string& name) {
  return load_model(tests::project_file("tests/data/models/" + name), [](auto...) {});
}

// No shortcut: alone in its batch, from the first token on.
Tokens plain_answer(const Model& model, const Search& search, const Prompt& prompt,
                    const Patch* patch) {
  Sequence sequence = start_sequence(model, prompt.tokens);
  sequence.patch = patch;
  sequence.noise = prompt.noise;
  encode(model, std::array{Encoding{&prompt.tokens, {&sequence}}});
  return generate(model, search, {sequence})[0].tokens;
}

class Trials : public testing::TestWithParam<std::tuple<const char*, Search>> {
 protected:
  Trials() {
    std::vector<Prompt> prompts;
    for (const std::size_t size : {1, 9, 70}) {
      Prompt& prompt = prompts.emplace_back(Prompt{Tokens(size), size, Purpose::kTrials});
      for (Token& token : prompt.tokens) token = random.below(model->vocabulary());
    }
    baselines = run_baselines(*model, search, prompts);
  }

  void add(Patch patch) {
    trials.push_back(
        {baselines[random.below(baselines.size())].get(), &patches.emplace_back(std::move(patch))});
  }

  Random random{0};
  std::unique_ptr<const Model> model = tiny_model(std::get<0>(GetParam()));
  Search search = std::get<1>(GetParam());
  std::vector<std::shared_ptr<const Baseline>> baselines;
  std::deque<Patch> patches;
  std::vector<Trial> trials;
};

INSTANTIATE_TEST_SUITE_P(
    EveryModelAndSearch, Trials,
    testing::Combine(
        testing::Values("t5-gated", "t5-plain", "marian", "bart", "llama"),
        testing::Values(Search{.max_new = 10},
                        Search{.max_new = 10, .min_length = 5, .no_repeat_ngram_size = 2},
                        Search{.max_new = 10, .beams = 3},
                        Search{.max_new = 10, .temperature = 1, .top_k = 20, .top_p = 0.9})),
    [](const auto& instance) { return std::to_string(instance.index); });

TEST_P(Trials, ShortcutsChangeNoAnswer) {
  std::vector<Fault> faults;
  for (const Parameter& parameter : model->parameters) {
    for (const unsigned bit : {30, 31, 25}) {
      for (const std::size_t onset : {0, 0, 3})
        faults.push_back(
            {parameter.name, random.below(parameter.tensor->size()), bit, {{}, onset}});
    }
    faults.push_back({parameter.name, random.below(3), 30});  // Infinity, NaN or overflow.
  }
  for (const Fault& fault : faults) add(make_patch(*model, fault));

  const std::vector<Effect> effects = run_trials(*model, search, trials, [](std::size_t) {});
  for (std::size_t i = 0; i < trials.size(); ++i) {
    const Baseline& healthy = *trials[i].baseline;
    const Tokens plain = plain_answer(*model, search, healthy.prompt, trials[i].patch);
    ASSERT_EQ(effects[i].changed, plain != healthy.answer.tokens) << faults[i].name();
    ASSERT_EQ(effects[i].answer.tokens, effects[i].changed ? plain : Tokens()) << faults[i].name();
  }
  const auto changed = std::ranges::count(effects, true, &Effect::changed);
  EXPECT_GT(changed, 20);
  EXPECT_LT(changed + 20, effects.size());
}

TEST_P(Trials, FaultsThatKeepTheValueChangeNothing) {
  for (const Parameter& parameter : model->parameters) {
    const std::size_t index = random.below(parameter.tensor->size());
    add(Patch(*parameter.tensor, index, parameter.tensor->at(index)));
  }
  EXPECT_THAT(run_trials(*model, search, trials, [](std::size_t) {}),
              testing::Each(testing::Field(&Effect::changed, false)));
}

TEST(Population, DrawsEveryBitOfEveryWeightAlike) {
  const auto model = tiny_model("t5-plain");
  const Population population(*model, {});
  constexpr double kDraws = 100'000;
  std::map<std::string, double> by_tensor;
  std::array<double, 32> by_bit{};
  for (std::size_t number = 0; number < std::size_t{100'000}; ++number) {
    const Fault fault = population.draw(7, number);
    ++by_tensor[fault.tensor];
    ++by_bit.at(fault.bit);
  }
  double weights = 0;
  for (const Tensor& tensor : model->tensors) weights += static_cast<double>(tensor.size());
  for (const Parameter& parameter : model->parameters) {
    const double share =
        parameter.alias ? 0 : static_cast<double>(parameter.tensor->size()) / weights;
    EXPECT_NEAR(by_tensor[parameter.name], kDraws * share, 5 * std::sqrt(kDraws * share));
  }
  EXPECT_THAT(by_bit, testing::Each(testing::DoubleNear(kDraws / 32, 5 * std::sqrt(kDraws / 32))));
}

}  // namespace
}  // namespace cled::lab

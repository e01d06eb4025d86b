#include "lab/faults/trials.h"

#include <deque>
#include <map>

#include "base/random.h"
#include "lab/faults/flip.h"
#include "lab/faults/negligible.h"
#include "lab/faults/population.h"
#include "lab/faults/reach.h"
#include "lab/faults/retrace.h"
#include "lab/runtime/model/load.h"
#include "lab/runtime/search/choice.h"
#include "support.h"

namespace cled::lab {
namespace {

std::unique_ptr<const Model> tiny_model(const std::string& name) {
  return load_model(tests::project_file("tests/data/models/" + name), [](auto...) {});
}

// No shortcut: alone in its batch, from the first token on.
Tokens plain_answer(const Model& model, const Search& search, const Prompt& prompt,
                    const Patch* patch, const Tokens& other_prompt) {
  Sequence sequence = start_sequence(model, prompt.tokens);
  sequence.patch = patch;
  sequence.noise = prompt.noise;
  encode(model, std::array{Encoding{&prompt.tokens, {&sequence}}});
  if (!other_prompt.empty()) {
    Sequence other = start_sequence(model, other_prompt);
    encode(model, std::array{Encoding{&other_prompt, {&other}}});
    decode(model, std::array{Pass{&other}}, [](auto...) {});
    sequence.stranger = std::make_shared<std::vector<KeyValues>>(other.memory);
  }
  return generate(model, search, {sequence})[0].tokens;
}

class Trials : public testing::TestWithParam<std::tuple<const char*, Search>> {
 protected:
  Trials() {
    search.logprobs = true;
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

  [[nodiscard]] Tokens retraced_choices(const Trial& trial, const Tokens& answer) const {
    Sequence sequence = replay(*trial.baseline, answer, 0);
    sequence.patch = trial.patch;
    Tokens choices(answer.size());
    retrace(*model, std::array{Retrace{&trial, &answer}},
            [&](std::size_t, std::size_t output, float* logits) {
              choices[output] = Chooser(*model, search).choose(sequence, output, logits);
            });
    return choices;
  }

  void expect_plain_answers(const std::vector<Fault>& faults) {
    for (const Fault& fault : faults) {
      add(make_patch(deployment, fault));
      if (fault.mistake && fault.mistake->kind == Mistake::Kind::kForeignBlocks)
        trials.back().other_prompt = baselines[1]->prompt.tokens;
    }
    const std::vector<Effect> effects = run_trials(*model, search, trials, [](std::size_t) {});
    for (std::size_t i = 0; i < trials.size(); ++i) {
      const Baseline& healthy = *trials[i].baseline;
      const Tokens plain =
          plain_answer(*model, search, healthy.prompt, trials[i].patch, trials[i].other_prompt);
      ASSERT_EQ(effects[i].changed, plain != healthy.answer.tokens) << faults[i].name();
      ASSERT_EQ(effects[i].answer.tokens, effects[i].changed ? plain : Tokens())
          << faults[i].name();
      if (search.beams > 1) continue;
      ASSERT_EQ(retraced_choices(trials[i], plain), plain) << faults[i].name();
      if (!effects[i].changed) continue;
      ASSERT_THAT(effects[i].answer.logprobs,
                  testing::Pointwise(testing::NanSensitiveFloatEq(),
                                     served_logprobs(*model, trials[i], effects[i])))
          << faults[i].name();
    }
    const auto changed = std::ranges::count(effects, true, &Effect::changed);
    EXPECT_GT(changed, 20);
    EXPECT_LT(changed + 20, effects.size());
  }

  Random random{0};
  std::unique_ptr<const Model> model = tiny_model(std::get<0>(GetParam()));
  Search search = std::get<1>(GetParam());
  Deployment deployment{model.get(), nullptr, search.max_new};
  std::vector<std::shared_ptr<const Baseline>> baselines;
  std::deque<Patch> patches;
  std::vector<Trial> trials;
};

INSTANTIATE_TEST_SUITE_P(
    EveryModelAndSearch, Trials,
    testing::Combine(
        testing::Values("t5-gated", "t5-plain", "marian", "bart", "llama", "qwen3", "mistral"),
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
            {parameter.name, random.below(parameter.tensor->size()), 1U << bit, {.onset = onset}});
    }
    faults.push_back({parameter.name, random.below(3), 1U << 30});  // Infinity, NaN or overflow.
  }
  expect_plain_answers(faults);
}

TEST_P(Trials, ShortcutsChangeNoAnswerAtTheOtherSites) {
  using enum Mistake::Kind;
  const std::vector<std::size_t> bits = {24, 30, 31};
  std::vector<Mistake::Kind> kinds = {kLostBlocks, kForeignBlocks, kDropTop};
  if (!model->encoder) kinds.insert(kinds.end(), {kRopeBase, kRopeScale});
  std::vector<Fault> faults;
  for (const Selection& selection : std::vector<Selection>{
           {.bits = bits, .injection = {Site::kActivations}},
           {.bits = bits, .injection = {Site::kActivations}, .fixed_onset = true},
           {.bits = bits, .injection = {Site::kCache}},
           {.bits = bits, .injection = {.site = Site::kActivations, .stuck_at = true}},
           {.bits = bits, .injection = {Site::kActivations, {}, 3, false}, .bits_at_once = 2},
           {.error_rate = 2e-5},
           {.bits = {13, 14}, .injection = {.storage = {Format::kQ8, Part::kScale}}},
           {.injection = {Site::kDeployment}, .kinds = kinds}}) {
    const Population population(deployment, selection);
    for (std::size_t number = 0; number < 40; ++number)
      faults.push_back(population.draw(0, number));
  }
  expect_plain_answers(faults);
}

TEST_P(Trials, FaultsThatKeepTheValueChangeNothing) {
  for (const Parameter& parameter : model->parameters) {
    const std::size_t row = random.below(parameter.tensor->rows());
    add({ChangedWeights(*parameter.tensor, row, parameter.tensor->row(row))});
  }
  EXPECT_THAT(run_trials(*model, search, trials, [](std::size_t) {}),
              testing::Each(testing::Field(&Effect::changed, false)));
}

TEST_P(Trials, NoFlipThatCountsAsNegligibleChangesAnAnswer) {
  const Population population(deployment, {});
  for (std::size_t number = 0; number < 300; ++number) {
    add(make_patch(deployment, population.draw(0, number)));
    if (!is_negligible(*model, patches.back(), *trials.back().baseline)) trials.pop_back();
  }
  const bool greedy = search.beams == 1 && search.temperature == 0;
  EXPECT_TRUE(greedy ? trials.size() > 50 : trials.empty()) << trials.size();
  EXPECT_THAT(run_trials(*model, search, trials, [](std::size_t) {}),
              testing::Each(testing::Field(&Effect::changed, false)));
}

// Past a page of the cache and a stretch of the check, and for Mistral past its window.
TEST(LongAnswers, OnePassGivesTheBitsOfGeneratingOneByOne) {
  for (const char* name : {"t5-gated", "llama", "qwen2", "mistral"}) {
    const auto model = tiny_model(name);
    const Search search{.max_new = 150, .min_length = 200};
    const auto healthy = run_baselines(*model, search, {{{5, 6, 7}, 0, Purpose::kTrials}})[0];
    const Tokens& answer = healthy->answer.tokens;
    std::vector<float> at_once(answer.size());
    std::vector<float> in_turn(answer.size());
    Sequence sequence = replay(*healthy, answer, 0);
    decode(
        *model, std::array{Pass{&sequence}},
        [&](std::size_t, std::size_t output, const float* logits) { at_once[output] = logits[9]; });
    sequence = replay(*healthy, {}, 0);
    for (const Token token : answer) {
      decode(*model, std::array{Pass{&sequence}},
             [&](std::size_t, std::size_t output, const float* logits) {
               in_turn[output] = logits[9];
             });
      sequence.tokens.push_back(token);
    }
    EXPECT_EQ(at_once, in_turn) << name;

    const Patch late{DroppedTop{{0.01, 13}}};
    const Effect effect =
        run_trials(*model, search, std::array{Trial{healthy.get(), &late}}, [](std::size_t) {})[0];
    EXPECT_GT(std::ranges::mismatch(effect.answer.tokens, answer).in2 - answer.begin(), 64);
    EXPECT_EQ(effect.answer.tokens, plain_answer(*model, search, healthy->prompt, &late, {}));
  }
}

TEST(Reach, ATensorThatNoStageReadsIsAnError) {
  const auto model = tiny_model("qwen3");
  EXPECT_THAT([&] { reach_of(*model, Tensor::vector(4)); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("does not know where")));
}

TEST(Population, DrawsEveryBitOfEveryWeightAlike) {
  const auto model = tiny_model("t5-plain");
  const Population population({model.get()}, {});
  constexpr double kDraws = 100'000;
  std::map<std::string, double> by_tensor;
  std::array<double, 32> by_bit{};
  for (std::size_t number = 0; number < std::size_t{100'000}; ++number) {
    const Fault fault = population.draw(7, number);
    ++by_tensor[fault.tensor];
    ++by_bit.at(fault.bits().front());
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

#include "lab/faults/baseline.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "lab/runtime/search/choice.h"

namespace cled::lab {
namespace {

// It may overwrite the logits.
float loss_at(const Model& model, const Search& search, const Sequence& sequence,
              const Answer& answer, std::size_t output, float* logits) {
  // A beam search whose scores collapsed can end with no token at all, which reads as ending at
  // once.
  const Token at_once = model.special.ends.empty() ? 0 : model.special.ends.front();
  return Chooser(model, search)
      .shortfall(sequence, output, answer.step_of(output),
                 answer.tokens.empty() ? at_once : answer.tokens[output], logits);
}

// Even an empty answer has one step.
std::size_t steps_of(const Tokens& answer) { return std::max<std::size_t>(answer.size(), 1); }

double sum_of(const std::vector<float>& losses) {
  return std::accumulate(losses.begin(), losses.end(), 0.0);
}

// One pass over each answer, which gives all that trials start from.
void prepare_for_trials(const Model& model, const Search& search,
                        std::span<Baseline* const> baselines) {
  const bool greedy = search.beams == 1 && search.temperature == 0;
  std::vector<Pass> passes;
  std::vector<std::vector<float>> leads;
  for (Baseline* baseline : baselines) {
    baseline->sequence = replay(*baseline, baseline->answer.tokens, 0);
    baseline->sequence.logprobs = baseline->answer.logprobs;
    baseline->losses.resize(steps_of(baseline->answer.tokens));
    leads.emplace_back(baseline->losses.size());
    passes.push_back({.sequence = &baseline->sequence,
                      .record = search.beams > 1 ? nullptr : &baseline->decoder});
  }
  decode(model, passes, [&](std::size_t pass, std::size_t output, float* logits) {
    Baseline& baseline = *baselines[pass];
    baseline.losses[output] =
        loss_at(model, search, baseline.sequence, baseline.answer, output, logits);
    const float lead = greedy ? Chooser(model, search).lead(baseline.sequence, output, logits) : 0;
    leads[pass][output] = std::isnan(lead) ? 0 : lead;
  });
  for (std::size_t i = 0; i < baselines.size(); ++i)
    baselines[i]->narrowest_lead = std::ranges::min(leads[i]);
}

}  // namespace

std::vector<std::shared_ptr<const Baseline>> run_baselines(const Model& model, const Search& search,
                                                           std::vector<Prompt> prompts) {
  std::vector<std::shared_ptr<Baseline>> baselines;
  std::vector<Encoding> encodings;
  for (Prompt& prompt : prompts) {
    Baseline& baseline =
        *baselines.emplace_back(std::make_shared<Baseline>(Baseline{std::move(prompt)}));
    baseline.sequence = start_sequence(model, baseline.prompt.tokens);
    baseline.sequence.noise = baseline.prompt.noise;
    Trace* record = baseline.prompt.purpose == Purpose::kTrials ? &baseline.encoder : nullptr;
    encodings.push_back(
        {&baseline.prompt.tokens, {.sequence = &baseline.sequence, .record = record}});
  }
  encode(model, encodings);

  std::vector<Sequence> sequences;
  sequences.reserve(baselines.size());
  for (const auto& baseline : baselines) {
    sequences.push_back(baseline->prompt.purpose == Purpose::kTrials
                            ? baseline->sequence
                            : std::move(baseline->sequence));
  }
  std::vector<Answer> answers = generate(model, search, std::move(sequences));

  std::vector<Baseline*> kept;
  for (std::size_t i = 0; i < baselines.size(); ++i) {
    baselines[i]->answer = std::move(answers[i]);
    if (baselines[i]->prompt.purpose == Purpose::kTrials) kept.push_back(baselines[i].get());
  }
  prepare_for_trials(model, search, kept);
  return {baselines.begin(), baselines.end()};
}

Sequence replay(const Baseline& baseline, const Tokens& answer, std::size_t position) {
  Sequence sequence = baseline.sequence;
  sequence.tokens.resize(sequence.prompt_size);
  if (!answer.empty())
    sequence.tokens.insert(sequence.tokens.end(), answer.begin(), answer.end() - 1);
  sequence.computed = position;
  return sequence;
}

std::vector<float> regrets(const Model& model, const Search& search,
                           std::span<const OtherAnswer> answers) {
  std::vector<Sequence> sequences;
  std::vector<Pass> passes;
  std::vector<std::vector<float>> losses;
  sequences.reserve(answers.size());
  for (const auto [healthy, answer] : answers) {
    const Tokens& tokens = answer->tokens;
    // Up to the first token that differs, the losses are the healthy answer's.
    const auto common = static_cast<std::size_t>(
        std::ranges::mismatch(tokens, healthy->answer.tokens).in1 - tokens.begin());
    const std::size_t first = std::min(common, steps_of(tokens) - 1);
    sequences.push_back(replay(*healthy, tokens, healthy->sequence.prompt_size - 1 + first));
    passes.push_back({&sequences.back()});
    losses.emplace_back(healthy->losses).resize(steps_of(tokens));
  }
  decode(model, passes, [&](std::size_t pass, std::size_t output, float* logits) {
    losses[pass][output] =
        loss_at(model, search, sequences[pass], *answers[pass].answer, output, logits);
  });
  std::vector<float> sums;
  sums.reserve(answers.size());
  for (std::size_t i = 0; i < answers.size(); ++i) {
    sums.push_back(
        static_cast<float>(std::max(0.0, sum_of(losses[i]) - sum_of(answers[i].baseline->losses))));
  }
  return sums;
}

}  // namespace cled::lab

#include "lab/faults/baseline.h"

#include <numeric>
#include <utility>

#include "lab/runtime/search/choice.h"

namespace cled::lab {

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
  std::vector<Pass> passes;
  std::vector<const Tokens*> tokens;
  for (std::size_t i = 0; i < baselines.size(); ++i) {
    Baseline& baseline = *baselines[i];
    baseline.answer = std::move(answers[i]);
    if (baseline.prompt.purpose != Purpose::kTrials) continue;
    baseline.sequence = replay(baseline, baseline.answer.tokens, 0);
    kept.push_back(&baseline);
    passes.push_back(
        {.sequence = &baseline.sequence, .record = search.beams > 1 ? nullptr : &baseline.decoder});
    tokens.push_back(&baseline.answer.tokens);
  }
  const std::vector<double> own = regrets(model, search, passes, tokens);
  for (std::size_t i = 0; i < kept.size(); ++i) kept[i]->regret = own[i];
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

std::vector<double> regrets(const Model& model, const Search& search, std::span<const Pass> passes,
                            std::span<const Tokens* const> answers) {
  const Chooser chooser(model, search);
  // A beam search whose scores collapsed can end with no token at all, which reads as ending at
  // once.
  const Token at_once = model.special.ends.empty() ? 0 : model.special.ends.front();
  std::vector<std::vector<float>> losses(passes.size(), std::vector<float>(search.max_new));
  decode(model, passes, [&](std::size_t pass, std::size_t output, const float* logits) {
    if (chooser.forced(*passes[pass].sequence, output)) return;
    const Token token = answers[pass]->empty() ? at_once : (*answers[pass])[output];
    losses[pass][output] = logits[argmax(logits, model.vocabulary())] - logits[token];
  });
  std::vector<double> sums;
  sums.reserve(losses.size());
  for (const std::vector<float>& of_tokens : losses)
    sums.push_back(std::accumulate(of_tokens.begin(), of_tokens.end(), 0.0));
  return sums;
}

}  // namespace cled::lab

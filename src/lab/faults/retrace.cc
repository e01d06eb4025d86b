#include "lab/faults/retrace.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

namespace cled::lab {
namespace {

constexpr Extremes kOfNothing = {std::numeric_limits<float>::infinity(),
                                 -std::numeric_limits<float>::infinity()};

void widen(Extremes& extremes, std::span<const float> values) {
  for (const float value : values) {
    if (std::isnan(value)) extremes = {value, value};
    if (value < extremes.least) extremes.least = value;
    if (value > extremes.greatest) extremes.greatest = value;
  }
}

// Moves the traces into the runs' layers, from the layer `first` on.
void note_traces(std::span<const Retrace> runs, std::vector<Trace>& traces, std::size_t first) {
  for (std::size_t i = 0; i < runs.size(); ++i) {
    for (std::size_t stage = 1; stage < traces[i].size(); ++stage) {
      const Matrix& output = traces[i][stage];
      for (std::size_t row = 0; row < output.rows(); ++row)
        widen((*runs[i].layers)[first + stage - 1], {output.row(row), output.columns()});
    }
    traces[i].clear();
  }
}

}  // namespace

void retrace(const Model& model, std::span<const Retrace> runs, const VisitLogits& visit) {
  const std::size_t encoder_stages = model.encoder ? model.encoder->stages() : 0;
  std::vector<Sequence> sequences(runs.size());
  std::vector<Trace> traces(runs.size());
  const auto pass_of = [&](std::size_t i) {
    return Pass{.sequence = &sequences[i],
                .record = runs[i].layers != nullptr ? &traces[i] : nullptr};
  };
  std::vector<Encoding> encodings;
  std::vector<Tokens> wholes;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    const auto [trial, answer, layers] = runs[i];
    const bool misread = change_in<OtherPrompt>(trial->patch) != nullptr && !trial->negligible;
    const Tokens& prompt = misread ? trial->other_prompt : trial->baseline->prompt.tokens;
    sequences[i] = start_sequence(model, prompt);
    sequences[i].patch = trial->patch;
    if (!misread && !trial->other_prompt.empty())
      sequences[i].stranger = memory_of(model, trial->other_prompt);
    if (layers != nullptr) layers->assign(encoder_stages + model.decoder.stages(), kOfNothing);
    encodings.push_back({&prompt, pass_of(i)});
    Tokens& whole = wholes.emplace_back(sequences[i].tokens);
    if (!answer->empty()) whole.insert(whole.end(), answer->begin(), answer->end() - 1);
  }
  encode(model, encodings);
  note_traces(runs, traces, 0);

  // A fault of the cache strikes what is stored by its onset, so a pass must end there.
  for (const bool before_onset : {true, false}) {
    std::vector<Pass> passes;
    std::vector<std::size_t> owners;
    for (std::size_t i = 0; i < runs.size(); ++i) {
      Sequence& sequence = sequences[i];
      sequence.tokens = wholes[i];
      if (before_onset)
        sequence.tokens.resize(std::min(wholes[i].size(), sequence.first_patched_position()));
      if (sequence.computed == sequence.tokens.size()) continue;
      passes.push_back(pass_of(i));
      owners.push_back(i);
    }
    decode(model, passes, [&](std::size_t pass, std::size_t output, float* logits) {
      if (output < runs[owners[pass]].answer->size()) visit(owners[pass], output, logits);
    });
    note_traces(runs, traces, encoder_stages);
  }
}

const Answer& delivered(const Trial& trial, const Effect& effect) {
  return effect.changed ? effect.answer : trial.baseline->answer;
}

std::vector<float> served_logprobs(const Model& model, const Trial& trial, const Effect& effect,
                                   std::vector<Extremes>* layers) {
  const Answer& answer = delivered(trial, effect);
  const bool miscopied = change_in<MiscopiedTokens>(trial.patch) != nullptr;
  const Tokens& generated = miscopied ? trial.baseline->answer.tokens : answer.tokens;
  std::vector<float> by_step(generated.size());
  std::vector<Extremes> of_logits(generated.size(), kOfNothing);
  retrace(model, std::array{Retrace{&trial, &generated, layers}},
          [&](std::size_t /*run*/, std::size_t step, float* logits) {
            if (layers != nullptr) widen(of_logits[step], {logits, model.vocabulary()});
            log_softmax(logits, model.vocabulary());
            by_step[step] = logits[generated[step]];
          });
  if (layers != nullptr) {
    layers->push_back(kOfNothing);
    for (const auto [least, greatest] : of_logits)
      widen(layers->back(), std::array{least, greatest});
  }
  std::vector<float> served(answer.tokens.size());
  for (std::size_t i = 0; i < served.size(); ++i) served[i] = by_step[answer.step_of(i)];
  return served;
}

}  // namespace cled::lab

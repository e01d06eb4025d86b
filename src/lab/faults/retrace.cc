#include "lab/faults/retrace.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace cled::lab {
namespace {

// Moves the traces into the runs' layers, from the layer `first` on.
void note_traces(std::span<const Retrace> runs, std::vector<Trace>& traces, std::size_t first) {
  for (std::size_t i = 0; i < runs.size(); ++i) {
    for (std::size_t stage = 1; stage < traces[i].size(); ++stage) {
      const Matrix& output = traces[i][stage];
      for (std::size_t row = 0; row < output.rows(); ++row)
        (*runs[i].layers)[first + stage - 1].add({output.row(row), output.columns()});
    }
    traces[i].clear();
  }
}

}  // namespace

void Extremes::add(std::span<const float> values) {
  // In lanes, which the compiler makes vectors of, so that timing it is fair to such a check.
  constexpr std::size_t kLanes = 64;
  std::array<float, kLanes> low{};
  std::array<float, kLanes> high{};
  std::array<float, kLanes> zeros{};  // NaN after a number that is not finite.
  low.fill(least);
  high.fill(greatest);
  for (std::size_t at = 0; at < values.size(); at += kLanes) {
    for (std::size_t i = 0, count = std::min(kLanes, values.size() - at); i < count; ++i) {
      const float value = values[at + i];
      low[i] = value < low[i] ? value : low[i];
      high[i] = value > high[i] ? value : high[i];
      zeros[i] += 0 * value;
    }
  }
  for (std::size_t i = 0; i < kLanes; ++i) add(Extremes{low[i] + zeros[i], high[i] + zeros[i]});
}

void Extremes::add(const Extremes& other) {
  // Each gives its first argument if one is NaN.
  least = std::isnan(other.least) ? other.least : std::min(least, other.least);
  greatest = std::isnan(other.greatest) ? other.greatest : std::max(greatest, other.greatest);
}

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
    if (layers != nullptr) layers->assign(encoder_stages + model.decoder.stages(), {});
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
  std::vector<Extremes> of_logits(generated.size());
  retrace(model, std::array{Retrace{&trial, &generated, layers}},
          [&](std::size_t /*run*/, std::size_t step, float* logits) {
            if (layers != nullptr) of_logits[step].add({logits, model.vocabulary()});
            log_softmax(logits, model.vocabulary());
            by_step[step] = logits[generated[step]];
          });
  if (layers != nullptr) {
    layers->emplace_back();
    for (const Extremes& step : of_logits) layers->back().add(step);
  }
  std::vector<float> served(answer.tokens.size());
  for (std::size_t i = 0; i < served.size(); ++i) served[i] = by_step[answer.step_of(i)];
  return served;
}

}  // namespace cled::lab

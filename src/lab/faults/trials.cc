#include "lab/faults/trials.h"

#include <algorithm>
#include <utility>

#include "lab/faults/memory.h"
#include "lab/faults/reach.h"
#include "lab/runtime/search/choice.h"

namespace cled::lab {
namespace {

// The reach of a patch on one input, less the parts that this input never reads.
Reach reach_on(const Model& model, const Search& search, const Trial& trial) {
  const Patch& patch = *trial.patch;
  const Baseline& baseline = *trial.baseline;
  if (search.beams == 1 && patch.onset >= baseline.answer.tokens.size()) return {};
  Reach reach = reach_of(model, *patch.tensor);
  if (patch.onset > 0) reach = {.decoder_stage = reach.decoder_stage};
  if (patch.tensor != model.decoder.embedding) return reach;

  const auto looks_up = [&](const Tokens& tokens) {
    return !patch.output_only && std::ranges::count(tokens, patch.row) > 0;
  };
  if (!looks_up(baseline.prompt.tokens)) reach.encoder_stage.reset();
  if (!looks_up(baseline.sequence.tokens) && !looks_up(baseline.answer.explored)) {
    reach.decoder_stage =
        patch.tensor == model.head.weight ? std::optional(model.decoder.stages()) : std::nullopt;
  }
  return reach;
}

// Trials go through two pools. Those in the first are checked against the healthy answer, in one
// pass. The few that leave it wait in the second, since generating is efficient only in a batch.
class Runner {
 public:
  Runner(const Model& model, const Search& search, std::span<const Trial> trials,
         const std::function<void(std::size_t)>& advanced)
      : model_(model),
        search_(search),
        memory_(model, search),
        trials_(trials),
        advanced_(advanced),
        effects_(trials.size()) {}

  std::vector<Effect> run() {
    for (std::size_t index = 0; index < trials_.size(); ++index) admit(index);
    check();
    finish();
    return std::move(effects_);
  }

 private:
  struct Flight {
    std::size_t trial;
    Reach reach;
    Sequence sequence;
    std::size_t bytes;
  };

  [[nodiscard]] const Baseline& baseline(const Flight& flight) const {
    return *trials_[flight.trial].baseline;
  }

  void admit(std::size_t index) {
    constexpr std::size_t kCheckedRows = 1024;  // Enough to fill the batches of a pass.
    const Baseline& healthy = *trials_[index].baseline;
    const Reach reach = reach_on(model_, search_, trials_[index]);
    if (!reach.encoder_stage && !reach.cross_sublayer && !reach.decoder_stage)
      return advanced_(++settled_);

    const std::size_t bytes = memory_.generating_bytes(healthy.prompt) +
                              (reach.encoder_stage ? memory_.encoded_bytes(healthy.prompt)
                                                   : memory_.cross_bytes(healthy.prompt));
    if (bytes_ + bytes > memory_.for_trials() || unchecked_rows_ >= kCheckedRows) check();
    // A check needs some room to work in; beams need none.
    const std::size_t room =
        unchecked_.empty() && search_.beams == 1 ? memory_.for_trials() / 4 : 0;
    if (bytes_ + std::max(bytes, room) > memory_.for_trials()) finish();

    Sequence sequence = search_.beams > 1 ? replay(healthy, {}, 0) : healthy.sequence;
    sequence.patch = trials_[index].patch;
    if (search_.beams == 1) sequence.computed = sequence.first_patched_position();
    unchecked_rows_ += sequence.tokens.size() - sequence.computed;
    bytes_ += bytes;
    unchecked_.push_back({index, reach, std::move(sequence), bytes});
  }

  void renew_encoded() {
    std::vector<Encoding> encodings;
    for (Flight& flight : unchecked_) {
      const Baseline& healthy = baseline(flight);
      if (flight.reach.encoder_stage) {
        encodings.push_back({&healthy.prompt.tokens,
                             {&flight.sequence, *flight.reach.encoder_stage, &healthy.encoder}});
      } else if (flight.reach.cross_sublayer) {
        remember_encoded(model_, *flight.reach.cross_sublayer, healthy.encoder.back(),
                         flight.sequence);
      }
    }
    encode(model_, encodings);
  }

  // What each unchecked trial chooses after each beginning of its healthy answer.
  std::vector<Tokens> choices_along_healthy_answers() {
    constexpr std::size_t kFirstCrossStage = 2;
    const Chooser chooser(model_, search_);
    std::vector<Pass> passes;
    std::vector<Tokens> choices;
    for (Flight& flight : unchecked_) {
      const Reach& reach = flight.reach;
      std::size_t stage = reach.cross_sublayer ? *reach.cross_sublayer + 1
                                               : reach.decoder_stage.value_or(kFirstCrossStage);
      if (reach.encoder_stage) stage = std::min(stage, kFirstCrossStage);
      passes.push_back({&flight.sequence, stage, &baseline(flight).decoder});
      choices.push_back(baseline(flight).answer.tokens);
    }
    decode(model_, passes, [&](std::size_t pass, std::size_t output, float* logits) {
      choices[pass][output] = chooser.choose(*passes[pass].sequence, output, logits);
    });
    return choices;
  }

  void check() {
    renew_encoded();
    // Any beam may overtake the answer's, so no single pass can clear a beam search.
    const std::vector<Tokens> choices =
        search_.beams > 1 ? std::vector<Tokens>() : choices_along_healthy_answers();
    for (std::size_t i = 0; i < unchecked_.size(); ++i) {
      Flight& flight = unchecked_[i];
      if (search_.beams == 1) {
        const auto first_other =
            std::ranges::mismatch(choices[i], baseline(flight).answer.tokens).in1;
        if (first_other == choices[i].end()) {
          bytes_ -= flight.bytes;
          advanced_(++settled_);
          continue;
        }
        Sequence& sequence = flight.sequence;
        sequence.computed =
            sequence.prompt_size + static_cast<std::size_t>(first_other - choices[i].begin());
        sequence.tokens.resize(sequence.computed);
        sequence.tokens.push_back(*first_other);
      }
      waiting_.push_back(std::move(flight));
    }
    unchecked_.clear();
    unchecked_rows_ = 0;
  }

  void finish() {
    std::vector<Sequence> sequences;
    sequences.reserve(waiting_.size());
    for (Flight& flight : waiting_) sequences.push_back(std::move(flight.sequence));
    std::vector<Answer> answers = generate(model_, search_, std::move(sequences));

    std::vector<Flight*> changed;
    std::vector<Pass> passes;
    std::vector<const Tokens*> tokens;
    for (std::size_t i = 0; i < waiting_.size(); ++i) {
      Flight& flight = waiting_[i];
      const Baseline& healthy = baseline(flight);
      bytes_ -= flight.bytes;
      if (answers[i].tokens == healthy.answer.tokens) continue;
      flight.sequence = replay(healthy, answers[i].tokens, healthy.sequence.prompt_size - 1);
      effects_[flight.trial] = {std::move(answers[i]), true};
      changed.push_back(&flight);
      passes.push_back({&flight.sequence});
      tokens.push_back(&effects_[flight.trial].answer.tokens);
    }
    const std::vector<double> sums = regrets(model_, search_, passes, tokens);
    for (std::size_t i = 0; i < changed.size(); ++i) {
      effects_[changed[i]->trial].regret =
          static_cast<float>(std::max(0.0, sums[i] - baseline(*changed[i]).regret));
    }
    advanced_(settled_ += waiting_.size());
    waiting_.clear();
  }

  const Model& model_;
  const Search& search_;
  MemoryPlan memory_;
  std::span<const Trial> trials_;
  const std::function<void(std::size_t)>& advanced_;
  std::vector<Effect> effects_;
  std::vector<Flight> unchecked_;
  std::vector<Flight> waiting_;
  std::size_t unchecked_rows_ = 0;
  std::size_t bytes_ = 0;  // Of both pools.
  std::size_t settled_ = 0;
};

}  // namespace

std::vector<Effect> run_trials(const Model& model, const Search& search,
                               std::span<const Trial> trials,
                               const std::function<void(std::size_t)>& advanced) {
  return Runner(model, search, trials, advanced).run();
}

}  // namespace cled::lab

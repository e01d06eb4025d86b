#include "lab/faults/trials.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "lab/faults/memory.h"
#include "lab/faults/reach.h"
#include "lab/runtime/search/choice.h"

namespace cled::lab {
namespace {

// The reach of a patch on one input, less the parts that this input never reads.
Reach reach_on(const Model& model, const Baseline& baseline, const Patch& patch) {
  Reach reach = reach_of(model, patch);
  const auto* changed = change_in<ChangedWeights>(&patch);
  if (changed == nullptr || changed->tensor != model.decoder.embedding) return reach;

  const auto looks_up = [&](const Tokens& tokens) {
    return !changed->output_only && std::ranges::count(tokens, changed->row) > 0;
  };
  if (!looks_up(baseline.prompt.tokens)) reach.encoder_stage.reset();
  if (!looks_up(baseline.sequence.tokens) && !looks_up(baseline.answer.explored)) {
    reach.decoder_stage =
        changed->tensor == model.head.weight ? std::optional(model.decoder.stages()) : std::nullopt;
  }
  return reach;
}

// The first stage of the decoder that is not as in the healthy run.
std::size_t first_changed_stage(const Reach& reach) {
  constexpr std::size_t kFirstCrossStage = 2;
  const std::size_t stage = reach.cross_sublayer ? *reach.cross_sublayer + 1
                                                 : reach.decoder_stage.value_or(kFirstCrossStage);
  return reach.encoder_stage ? std::min(stage, kFirstCrossStage) : stage;
}

// A request's sequence, ready for its first pass.
Sequence encoded_sequence(const Model& model, const Tokens& prompt) {
  Sequence sequence = start_sequence(model, prompt);
  encode(model, std::array{Encoding{&prompt, {&sequence}}});
  return sequence;
}

Answer miscopied(const Model& model, const Chooser& chooser, const Answer& answer,
                 const MiscopiedTokens& fault, std::size_t onset) {
  Answer copy{.tokens = {}, .cut = answer.cut};
  for (std::size_t i = 0; i < answer.tokens.size(); ++i) {
    const Token token = answer.tokens[i];
    const bool struck = i >= onset && !chooser.is_end(token) && fault.tokens.includes(i);
    copy.steps.insert(copy.steps.end(), struck ? fault.copies : 1, i);
  }
  copy.steps.resize(std::min(copy.steps.size(), model.max_positions));  // Regret reads them all.
  for (const std::size_t step : copy.steps) {
    copy.tokens.push_back(answer.tokens[step]);
    if (!answer.logprobs.empty()) copy.logprobs.push_back(answer.logprobs[step]);
  }
  return copy;
}

// Trials go through two pools. Those in the first are checked against the healthy answer, many
// tokens to a pass. The few that leave it wait in the second, since generating is efficient only in
// a batch.
class Runner {
 public:
  Runner(const Model& model, const Search& search, std::span<const Trial> trials,
         const std::function<void(std::size_t)>& advanced)
      : model_(model),
        search_(search),
        chooser_(model, search),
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
  struct TrialRun {
    std::size_t trial;
    Reach reach;
    Sequence sequence;
    std::size_t bytes;
    std::optional<Answer> answer{};  // If it is known without generating.
  };

  [[nodiscard]] const Baseline& baseline(const TrialRun& run) const {
    return *trials_[run.trial].baseline;
  }

  void make_room(std::size_t bytes) {
    constexpr std::size_t kCheckedRows = 2048;  // Enough to fill the batches of a pass.
    if (bytes_ + bytes > memory_.for_trials() || unchecked_rows_ >= kCheckedRows) check();
    // A check needs some room to work in; beams need none.
    const std::size_t room =
        unchecked_.empty() && search_.beams == 1 ? memory_.for_trials() / 4 : 0;
    if (bytes_ + std::max(bytes, room) > memory_.for_trials()) finish();
    bytes_ += bytes;
  }

  void admit(std::size_t index) {
    const Trial& trial = trials_[index];
    const Baseline& healthy = *trial.baseline;
    const Patch* patch = trial.patch;
    if (patch == nullptr || trial.negligible ||
        (search_.beams == 1 && patch->onset >= healthy.answer.tokens.size()))
      return advanced_(++settled_);

    TrialRun run{index, {}, {}, memory_.generating_bytes(healthy.prompt)};
    if (const auto* slips = change_in<MiscopiedTokens>(patch)) {
      run.answer = miscopied(model_, chooser_, healthy.answer, *slips, patch->onset);
    } else if (change_in<OtherPrompt>(patch) != nullptr) {
      run.sequence = encoded_sequence(model_, trial.other_prompt);
      run.sequence.noise = healthy.prompt.noise;
    } else {
      return admit_for_check(std::move(run));
    }
    make_room(run.bytes);
    waiting_.push_back(std::move(run));
  }

  void admit_for_check(TrialRun run) {
    const Trial& trial = trials_[run.trial];
    const Baseline& healthy = *trial.baseline;
    const Reach& reach = run.reach = reach_on(model_, healthy, *trial.patch);
    if (!reach.encoder_stage && !reach.cross_sublayer && !reach.decoder_stage)
      return advanced_(++settled_);

    const bool in_all_layers =
        reach.encoder_stage || change_in<ReplacedBlocks>(trial.patch) != nullptr;
    run.bytes +=
        in_all_layers ? memory_.encoded_bytes(healthy.prompt) : memory_.cross_bytes(healthy.prompt);
    if (!trial.other_prompt.empty()) run.bytes += memory_.baseline_bytes({trial.other_prompt});
    make_room(run.bytes);

    Sequence& sequence = run.sequence =
        search_.beams > 1 ? replay(healthy, {}, 0) : healthy.sequence;
    sequence.patch = trial.patch;
    if (!trial.other_prompt.empty()) sequence.stranger = memory_of(model_, trial.other_prompt);
    if (search_.beams == 1) sequence.computed = sequence.first_patched_position();
    unchecked_rows_ += sequence.tokens.size() - sequence.computed;
    unchecked_.push_back(std::move(run));
  }

  void renew_encoded() {
    std::vector<Encoding> encodings;
    for (TrialRun& run : unchecked_) {
      const Baseline& healthy = baseline(run);
      if (run.reach.encoder_stage) {
        encodings.push_back(
            {&healthy.prompt.tokens, {&run.sequence, *run.reach.encoder_stage, &healthy.encoder}});
      } else if (run.reach.cross_sublayer) {
        remember_encoded(model_, *run.reach.cross_sublayer, healthy.encoder.back(), run.sequence);
      }
    }
    encode(model_, encodings);
  }

  // What each unchecked trial chooses along its healthy answer, up to `outputs` past its onset.
  std::vector<Tokens> choices_along_healthy_answers(std::size_t outputs) {
    std::vector<Pass> passes;
    std::vector<Tokens> choices;
    for (TrialRun& run : unchecked_) {
      const Baseline& healthy = baseline(run);
      Sequence& sequence = run.sequence;
      sequence.tokens = healthy.sequence.tokens;
      sequence.tokens.resize(std::min(sequence.tokens.size(),
                                      sequence.prompt_size - 1 + sequence.patch->onset + outputs));
      passes.push_back({&sequence, first_changed_stage(run.reach), &healthy.decoder});
      choices.push_back(healthy.answer.tokens);
    }
    decode(model_, passes, [&](std::size_t pass, std::size_t output, float* logits) {
      choices[pass][output] = chooser_.choose(*passes[pass].sequence, output, logits);
    });
    return choices;
  }

  // Leaves unchecked only those that have kept to their healthy answers and not reached the end.
  void follow_healthy_answers(std::size_t outputs) {
    const std::vector<Tokens> choices = choices_along_healthy_answers(outputs);
    auto own = choices.begin();
    for (TrialRun& run : std::exchange(unchecked_, {})) {
      const Baseline& healthy = baseline(run);
      Sequence& sequence = run.sequence;
      if (const auto other = std::ranges::mismatch(*own, healthy.answer.tokens).in1;
          other != own->end()) {
        sequence.computed = sequence.prompt_size + static_cast<std::size_t>(other - own->begin());
        sequence.tokens.resize(sequence.computed);
        sequence.tokens.push_back(*other);
        waiting_.push_back(std::move(run));
      } else if (sequence.computed < healthy.sequence.tokens.size()) {
        unchecked_.push_back(std::move(run));
      } else {
        bytes_ -= run.bytes;
        advanced_(++settled_);
      }
      ++own;
    }
  }

  void check() {
    renew_encoded();
    unchecked_rows_ = 0;
    // Any beam may overtake the answer's, so no pass along the answer can clear a beam search.
    if (search_.beams > 1) {
      for (TrialRun& run : std::exchange(unchecked_, {})) waiting_.push_back(std::move(run));
    }
    // In growing stretches, since a fault that does harm mostly shows it at once.
    for (std::size_t outputs = 8; !unchecked_.empty(); outputs *= 8)
      follow_healthy_answers(outputs);
  }

  void finish() {
    std::vector<Sequence> sequences;
    for (TrialRun& run : waiting_) {
      if (!run.answer) sequences.push_back(std::move(run.sequence));
    }
    std::vector<Answer> generated = generate(model_, search_, std::move(sequences));

    std::vector<Effect*> changed;
    std::vector<OtherAnswer> answers;
    auto next = generated.begin();
    for (TrialRun& run : waiting_) {
      const Baseline& healthy = baseline(run);
      bytes_ -= run.bytes;
      Answer& answer = run.answer ? *run.answer : *next++;
      if (answer.tokens == healthy.answer.tokens) continue;
      const std::size_t length = (run.answer ? healthy.answer : answer).tokens.size();
      changed.push_back(&(effects_[run.trial] = {std::move(answer), length, true}));
      answers.push_back({&healthy, &changed.back()->answer});
    }
    const std::vector<float> sums = regrets(model_, search_, answers);
    for (std::size_t i = 0; i < changed.size(); ++i) changed[i]->regret = sums[i];
    advanced_(settled_ += waiting_.size());
    waiting_.clear();
  }

  const Model& model_;
  const Search& search_;
  Chooser chooser_;
  MemoryPlan memory_;
  std::span<const Trial> trials_;
  const std::function<void(std::size_t)>& advanced_;
  std::vector<Effect> effects_;
  std::vector<TrialRun> unchecked_;
  std::vector<TrialRun> waiting_;
  std::size_t unchecked_rows_ = 0;
  std::size_t bytes_ = 0;  // Of both pools.
  std::size_t settled_ = 0;
};

}  // namespace

std::shared_ptr<const std::vector<KeyValues>> memory_of(const Model& model, const Tokens& prompt) {
  Sequence sequence = encoded_sequence(model, prompt);
  if (!model.encoder) decode(model, std::array{Pass{&sequence}}, [](auto... /*logits*/) {});
  return std::make_shared<const std::vector<KeyValues>>(std::move(sequence.memory));
}

std::vector<Effect> run_trials(const Model& model, const Search& search,
                               std::span<const Trial> trials,
                               const std::function<void(std::size_t)>& advanced) {
  return Runner(model, search, trials, advanced).run();
}

}  // namespace cled::lab

#include "lab/campaign/rounds.h"

#include <algorithm>
#include <utility>

namespace cled::lab {

Rounds::Rounds(const Subject& subject, InputSource inputs, const Schedule& schedule,
               Journal& journal, FaultAt fault_at)
    : subject_(subject),
      inputs_(std::move(inputs)),
      schedule_(schedule),
      journal_(journal),
      fault_at_(std::move(fault_at)) {}

bool Rounds::lacks(std::size_t fault, std::size_t input) const {
  return input >= journal_.through(fault) && schedule_.pairs(fault, input);
}

void Rounds::run(std::size_t first, std::size_t last, const Advanced& advanced) {
  faults_.clear();
  for (std::size_t fault = first; fault <= last; ++fault) {
    if (schedule_.holds(fault) && !journal_.is_done(fault)) faults_.push_back(fault);
  }
  advanced_ = advanced;
  advanced_(generations_ = 0);

  std::vector<Input> group;
  std::vector<Prompt> prompts;
  for_each_input(inputs_, [&](Input input) {
    const std::size_t index = input.index;
    const bool tried =
        std::ranges::any_of(faults_, [&](std::size_t fault) { return lacks(fault, index); });
    if (!tried && !lacks(0, index)) return;
    Prompt prompt = subject_.prompt_for(input, tried ? Purpose::kTrials : Purpose::kAnswer);
    if (!subject_.has_room(prompts, prompt))
      run_group(std::exchange(group, {}), std::exchange(prompts, {}));
    group.push_back(std::move(input));
    prompts.push_back(std::move(prompt));
  });
  if (!group.empty()) run_group(group, std::move(prompts));
}

void Rounds::run_group(const std::vector<Input>& group, std::vector<Prompt> prompts) {
  // Enough that the few trials which must generate still make a batch. It is also what a crash
  // costs.
  const std::size_t trials_at_once = 512 / subject_.search().beams;
  hold_baselines(group, std::move(prompts));
  record_healthy(group);

  std::vector<Patched> faults;
  std::size_t trials = 0;
  std::size_t load = 0;
  for (const std::size_t number : faults_) {
    const auto count = std::ranges::count_if(
        group, [&](const Input& input) { return lacks(number, input.index); });
    if (count == 0) continue;
    const Fault fault = fault_at_(number);
    faults.push_back({number, fault, make_patch(subject_.deployment(), fault)});
    trials += static_cast<std::size_t>(count);
    load += load_of(faults.back().patch);
    if (trials < trials_at_once && load < kMostPatches) continue;
    try_faults(group, std::exchange(faults, {}));
    trials = load = 0;
  }
  if (!faults.empty()) try_faults(group, faults);
}

void Rounds::hold_baselines(const std::vector<Input>& group, std::vector<Prompt> prompts) {
  std::erase_if(baselines_, [&](const auto& held) {
    return held.second->prompt.purpose != Purpose::kTrials ||
           std::ranges::count(group, held.first, &Input::index) == 0;
  });
  std::vector<std::size_t> indices;
  std::vector<Prompt> missing;
  for (std::size_t i = 0; i < group.size(); ++i) {
    if (baselines_.contains(group[i].index)) continue;
    indices.push_back(group[i].index);
    missing.push_back(std::move(prompts[i]));
  }
  const auto baselines = run_baselines(subject_.model(), subject_.search(), std::move(missing));
  for (std::size_t i = 0; i < indices.size(); ++i) baselines_[indices[i]] = baselines[i];
}

void Rounds::record_healthy(const std::vector<Input>& group) {
  Entry entry{.from = journal_.through(0), .through = group.back().index + 1};
  for (const Input& input : group) {
    if (!lacks(0, input.index)) continue;
    entry.outputs.push_back(
        subject_.output_of(input, {baselines_.at(input.index).get(), nullptr}, {}));
  }
  if (entry.outputs.empty()) return;
  journal_.append({&entry, 1});
  advanced_(generations_ += entry.outputs.size());
}

void Rounds::try_faults(const std::vector<Input>& group, const std::vector<Patched>& faults) {
  std::vector<Entry> entries;
  std::vector<Trial> trials;
  std::vector<std::pair<std::size_t, const Input*>> owners;
  for (const auto& [number, fault, patch] : faults) {
    for (const Input& input : group) {
      if (!lacks(number, input.index)) continue;
      trials.push_back(subject_.trial_of(input, *baselines_.at(input.index), fault, patch));
      owners.emplace_back(entries.size(), &input);
    }
    entries.push_back({number, journal_.through(number), group.back().index + 1,
                       locate(subject_.model(), fault)});
  }
  const std::vector<Effect> effects =
      run_trials(subject_.model(), subject_.search(), trials,
                 [this](std::size_t settled) { advanced_(generations_ + settled); });
  generations_ += trials.size();
  for (std::size_t i = 0; i < trials.size(); ++i) {
    if (!effects[i].changed) continue;
    const auto [entry, input] = owners[i];
    entries[entry].outputs.push_back(subject_.output_of(*input, trials[i], effects[i]));
  }
  journal_.append(entries);
}

}  // namespace cled::lab

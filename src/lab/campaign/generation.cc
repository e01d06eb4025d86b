#include "lab/campaign/generation.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "base/place.h"

namespace cled::lab {
namespace {

class Batches {
 public:
  Batches(const Subject& subject, const std::function<void(const Generation&)>& visit)
      : subject_(subject), visit_(visit) {}

  void add(Input input, const std::optional<Fault>& fault, Prompt prompt) {
    const auto is_shared = [&] {
      return !prompts_.empty() && prompts_.back().tokens == prompt.tokens &&
             prompts_.back().noise == prompt.noise;
    };
    if (jobs_.size() == kMostPatches || (load_ >= kMostPatches && fault != last_fault_) ||
        (!is_shared() && !subject_.has_room(prompts_, prompt)))
      flush();
    if (is_shared()) {
      prompts_.back().purpose = std::max(prompts_.back().purpose, prompt.purpose);
    } else {
      prompts_.push_back(std::move(prompt));
    }
    auto patch = fault ? patch_of(*fault, input) : nullptr;
    if (!(fault && fault->mistake) && !subject_.settings().replies) input.forget_texts();
    jobs_.push_back({std::move(input), fault, std::move(patch), prompts_.size() - 1});
  }

  void flush() {
    const std::vector<Job> jobs = std::exchange(jobs_, {});
    load_ = 0;
    const auto baselines =
        run_baselines(subject_.model(), subject_.search(), std::exchange(prompts_, {}));
    std::vector<Trial> trials;
    for (const Job& job : jobs) {
      const Baseline& baseline = *baselines[job.prompt];
      trials.push_back(job.fault ? subject_.trial_of(job.input, baseline, *job.fault, *job.patch)
                                 : Trial{&baseline, nullptr});
    }
    const std::vector<Effect> effects =
        run_trials(subject_.model(), subject_.search(), trials, [](std::size_t /*settled*/) {});
    for (std::size_t i = 0; i < jobs.size(); ++i) {
      const Job& job = jobs[i];
      visit_({job.input, job.fault ? &*job.fault : nullptr, trials[i], effects[i],
              subject_.output_of(job.input, trials[i], effects[i])});
    }
  }

 private:
  struct Job {
    Input input;
    std::optional<Fault> fault;
    std::shared_ptr<const Patch> patch;
    std::size_t prompt;  // Neighbours with the same one share its healthy run.
  };

  // One fault on many inputs is made once.
  std::shared_ptr<const Patch> patch_of(const Fault& fault, const Input& input) {
    if (fault != last_fault_) {
      last_patch_.reset();
      last_patch_ = at_place(input.place, [&] {
        return std::make_shared<const Patch>(make_patch(subject_.deployment(), fault));
      });
      last_fault_ = fault;
      load_ += load_of(*last_patch_);
    }
    return last_patch_;
  }

  const Subject& subject_;
  const std::function<void(const Generation&)>& visit_;
  std::vector<Job> jobs_;
  std::vector<Prompt> prompts_;
  std::size_t load_ = 0;  // Of the patches made for these jobs.
  std::optional<Fault> last_fault_;
  std::shared_ptr<const Patch> last_patch_;
};

}  // namespace

void generate_each(const Subject& subject, const InputSource& source,
                   const std::function<FaultsToRun(const Input&)>& faults_for,
                   const std::function<void(const Generation&)>& visit) {
  Batches batches(subject, visit);
  for_each_input(source, [&](const Input& input) {
    const FaultsToRun faults = faults_for(input);
    if (faults.empty()) return;
    const bool has_fault = std::ranges::any_of(faults, &std::optional<Fault>::has_value);
    const Prompt prompt =
        subject.prompt_for(input, has_fault ? Purpose::kTrials : Purpose::kAnswer);
    for (const std::optional<Fault>& fault : faults) batches.add(input, fault, prompt);
  });
  batches.flush();
}

}  // namespace cled::lab

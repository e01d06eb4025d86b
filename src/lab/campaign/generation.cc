#include "lab/campaign/generation.h"

#include <utility>

#include "base/place.h"

namespace cled::lab {
namespace {

struct Job {
  Input input;
  std::optional<Fault> fault;
  std::shared_ptr<const Patch> patch;
  std::size_t prompt = 0;  // Neighbours with the same one share its healthy run.
};

void run_batch(const Subject& subject, const std::vector<Job>& jobs, std::vector<Prompt> prompts,
               const VisitOutput& visit) {
  const auto baselines = run_baselines(subject.model(), subject.search(), std::move(prompts));
  std::vector<Trial> trials;
  for (const Job& job : jobs) {
    if (job.fault)
      trials.push_back(subject.trial_of(job.input, *baselines[job.prompt], *job.fault, *job.patch));
  }
  const std::vector<Effect> effects =
      run_trials(subject.model(), subject.search(), trials, [](std::size_t /*settled*/) {});
  auto effect = effects.begin();
  for (const Job& job : jobs) {
    visit(job.input, job.fault ? &*job.fault : nullptr,
          subject.output_of(job.input, *baselines[job.prompt], job.patch ? *effect++ : Effect()));
  }
}

}  // namespace

void generate_each(const Subject& subject, const InputSource& source,
                   const std::optional<Fault>& fault, Injection injection,
                   const VisitOutput& visit) {
  const auto patch_for = [&](const Fault& one) {
    return std::make_shared<const Patch>(make_patch(subject.deployment(), one));
  };
  const std::shared_ptr<const Patch> common = fault ? patch_for(*fault) : nullptr;
  std::vector<Job> jobs;
  std::vector<Prompt> prompts;
  for_each_input(source, [&](Input input) {
    Job job{std::move(input), fault, common};
    if (job.input.fault) {
      job.patch = at_place(job.input.place, [&] {
        return patch_for(job.fault.emplace(parse_fault(*job.input.fault, injection)));
      });
    }
    Prompt prompt = subject.prompt_for(job.input, job.patch ? Purpose::kTrials : Purpose::kAnswer);
    const auto is_shared = [&] {
      return !prompts.empty() && prompts.back().tokens == prompt.tokens &&
             prompts.back().noise == prompt.noise && prompts.back().purpose >= prompt.purpose;
    };
    if (jobs.size() == kMostPatches || (!is_shared() && !subject.has_room(prompts, prompt))) {
      run_batch(subject, std::exchange(jobs, {}), std::exchange(prompts, {}), visit);
    }
    if (!is_shared()) prompts.push_back(std::move(prompt));
    job.prompt = prompts.size() - 1;
    if (!job.fault || !job.fault->mistake) job.input.forget_texts();
    jobs.push_back(std::move(job));
  });
  run_batch(subject, jobs, std::move(prompts), visit);
}

}  // namespace cled::lab

#include "lab/campaign/campaign.h"

#include <fmt/core.h>

#include <chrono>

#include "cled/error.h"
#include "lab/campaign/folder.h"
#include "lab/campaign/manifest.h"
#include "lab/campaign/rounds.h"
#include "lab/campaign/upgrade.h"
#include "lab/runtime/checkpoint/digest.h"

namespace cled::lab {
namespace {

namespace fs = std::filesystem;

// Stores the manifest and a copy of the inputs, unless the folder holds another campaign.
Schedule set_up(const Subject& subject, const InputSource& source, const FaultSource& faults,
                Schedule schedule, const fs::path& folder, const Progress& progress) {
  const bool resumed = exists(folder / kManifestFile);
  if (!resumed) require_free_names(folder, kCampaignFiles);

  AtomicFile inputs(folder / kInputsFile);
  Digest digest;
  UniqueIds ids;
  for_each_input(source, [&](const Input& input) {
    ids.add(input);
    static_cast<void>(subject.prompt_for(input, Purpose::kAnswer));  // Fail now, not hours in.
    const std::string line = input_line(input) + '\n';
    digest.add(line);
    inputs.write(line);
  });
  schedule.inputs = ids.size();

  const Manifest manifest(subject, faults, schedule, digest.hex());
  if (!resumed) manifest.write(folder / kManifestFile);
  const Manifest stored(folder / kManifestFile);
  if (const std::string difference = stored.difference(manifest); !difference.empty()) {
    throw Error(
        fmt::format("{}: it holds another campaign, whose {}; repeat its settings to go on with "
                    "it, or give a new --out",
                    folder.string(), difference));
  }
  inputs.commit();
  if (stored.version < kCampaignVersion) upgrade_journal(subject, schedule, folder, progress);
  manifest.write(folder / kManifestFile);
  return schedule;
}

// The last fault that the goal is expected to take.
std::size_t expected_last_fault(const Schedule& schedule, const Frontier& frontier) {
  if (schedule.relevant == 0) return schedule.faults;
  const std::size_t missing = schedule.relevant - frontier.relevant;
  return std::min(
      kMaxFaults,
      frontier.last_fault + missing * (frontier.last_fault + 1) / (frontier.relevant + 1) + 1);
}

// A round repeats the healthy runs of its inputs, so it should try many faults on each; but only
// whole rounds finish faults, and a --relevant campaign should not go far past its goal.
std::size_t last_of_round(const Schedule& schedule, const Frontier& frontier) {
  constexpr std::size_t kFaultsPerInput = 256;
  constexpr std::size_t kFewestFaults = 32;
  const std::size_t most =
      kFaultsPerInput * schedule.shards * (schedule.inputs / schedule.input_count(1));
  const std::size_t missing = expected_last_fault(schedule, frontier) - frontier.last_fault;
  const std::size_t size =
      std::min(most, schedule.relevant > 0 ? std::max(kFewestFaults, missing / 2) : missing);
  return std::min(kMaxFaults, frontier.last_fault + size);
}

}  // namespace

Results run_campaign(const Subject& subject, const InputSource& source, const FaultSource& faults,
                     Schedule schedule, const fs::path& folder, const Progress& progress) {
  using Clock = std::chrono::steady_clock;
  const File lock = lock_folder(folder);
  schedule = set_up(subject, source, faults, schedule, folder, progress);
  Journal journal(folder / kJournalFile, schedule);
  Rounds rounds(subject, {{folder / kInputsFile}}, schedule, journal, faults.at);

  Clock::time_point published = Clock::now();
  for (Frontier frontier; !(frontier = frontier_of(schedule, journal)).complete;) {
    if (Clock::now() - published > std::chrono::minutes(1) || frontier.last_fault == kMaxFaults) {
      Results(folder).publish();
      published = Clock::now();
    }
    if (frontier.last_fault == kMaxFaults) {
      throw Error(fmt::format(
          "only {} of the limit of {} faults were relevant; choose higher bits or more inputs",
          frontier.relevant, kMaxFaults));
    }
    const std::size_t last = last_of_round(schedule, frontier);
    std::uint64_t done = 0;
    std::uint64_t total = 0;
    for (std::size_t fault = 0, end = std::max(last, expected_last_fault(schedule, frontier));
         fault <= end; ++fault) {
      if (!schedule.holds(fault)) continue;
      done += schedule.inputs_below(fault, journal.through(fault));
      total += schedule.input_count(fault);
    }
    rounds.run(frontier.last_fault + 1, last,
               [&](std::size_t more) { progress("generations", done + more, total); });
  }
  Results results(folder);
  results.publish();
  return results;
}

}  // namespace cled::lab

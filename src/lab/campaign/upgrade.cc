#include "lab/campaign/upgrade.h"

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/files.h"
#include "lab/campaign/folder.h"
#include "lab/campaign/generation.h"
#include "lab/campaign/journal.h"

namespace cled::lab {
namespace {

// By input and the fault's name.
using Regrets = std::map<std::pair<std::size_t, std::string>, float>;

Regrets measure_again(const Subject& subject, const Journal& journal, const InputSource& inputs,
                      const Progress& progress) {
  std::map<std::size_t, FaultsToRun> faults;
  std::size_t total = 0;
  journal.for_each([&](const Entry& entry) {
    if (!entry.flip) return;
    for (const Output& output : entry.outputs) faults[output.input].emplace_back(entry.flip->fault);
    total += entry.outputs.size();
  });
  Regrets regrets;
  std::size_t done = 0;
  generate_each(
      subject, inputs, [&](const Input& input) { return faults[input.index]; },
      [&](const Generation& run) {
        regrets[{run.input.index, run.fault->name()}] = run.output.regret;
        progress("measuring regrets again", ++done, total);
      });
  return regrets;
}

}  // namespace

void upgrade_journal(const Subject& subject, const Schedule& schedule,
                     const std::filesystem::path& folder, const Progress& progress) {
  const InputSource inputs{{folder / kInputsFile}};
  const Journal journal(folder / kJournalFile, schedule);
  const bool sampled = subject.search().temperature > 0;
  const Regrets regrets = sampled ? measure_again(subject, journal, inputs, progress) : Regrets();
  std::vector<std::optional<std::string>> references;
  for_each_input(inputs, [&](Input input) { references.push_back(std::move(input.reference)); });

  AtomicFile upgraded(folder / kJournalFile);
  journal.for_each([&](Entry entry) {
    for (Output& output : entry.outputs) {
      if (const auto& reference = references[output.input])
        output.quality = compare(output.text, *reference);
      if (sampled && entry.flip)
        output.regret = regrets.at({output.input, entry.flip->fault.name()});
    }
    upgraded.write(journal_line(entry));
  });
  upgraded.commit();
}

}  // namespace cled::lab

#include "lab/campaign/results.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>

#include "base/random.h"
#include "lab/campaign/folder.h"
#include "lab/campaign/manifest.h"
#include "records/writer.h"

namespace cled::lab {
namespace {

// Tensor names come from the loaders, and hold nothing that needs quoting.
std::string csv_line(const FaultResult& result, bool has_exact_matches) {
  std::string line = fmt::format("{},", result.number);
  if (const auto& flip = result.flip; flip && flip->fault.mask != 0) {
    line += fmt::format("{},{},{},{},{},{},", flip->fault.tensor, flip->fault.index,
                        fmt::join(flip->fault.bits(), "+"), name_in(kRoleNames, flip->role),
                        name_in(kSideNames, flip->side),
                        flip->layer ? std::to_string(*flip->layer) : "");
    line += flip->fault.injection.site == Site::kWeights
                ? fmt::format("{},{}", flip->before, flip->after)
                : ",";
  } else {
    line += ",,,,,,,";
  }
  line += fmt::format(",{},{},{},", result.inputs, result.changed, result.harmful);
  const Quality& quality = result.quality;
  line += quality.texts > 0 ? fmt::format("{:.6f},{:.4f}", quality.rouge1(), quality.bleu()) : ",";
  line += fmt::format(",{},", result.flip ? result.flip->fault.name() : "");
  return quality.texts > 0 && has_exact_matches ? fmt::format("{}{:.6f}", line, quality.exact())
                                                : line;
}

std::string id_of(const Entry& entry, const Output& output) {
  return fmt::format("\"{}/{}\"", entry.number, output.input + 1);
}

const Fault* fault_of(const Entry& entry) { return entry.flip ? &entry.flip->fault : nullptr; }

}  // namespace

Frontier frontier_of(const Schedule& schedule, const Journal& journal) {
  Frontier frontier;
  if (!journal.is_done(0)) return frontier;
  for (;;) {
    frontier.complete = schedule.relevant > 0 ? frontier.relevant == schedule.relevant
                                              : frontier.last_fault == schedule.faults;
    const std::size_t next = frontier.last_fault + 1;
    if (frontier.complete || (schedule.holds(next) && !journal.is_done(next))) return frontier;
    frontier.last_fault = next;
    frontier.relevant += journal.is_relevant(next) ? 1 : 0;
  }
}

Results::Results(const std::filesystem::path& folder)
    : Results(folder, Manifest(folder / kManifestFile)) {}

Results::Results(const std::filesystem::path& folder, const Manifest& manifest)
    : folder_(folder),
      schedule_(manifest.schedule),
      has_exact_matches_(manifest.version >= 3),
      has_replies_(manifest.has_replies()),
      journal_(folder / kJournalFile, schedule_),
      frontier_(frontier_of(schedule_, journal_)) {}

void Results::for_each_entry(const std::function<void(const Entry&)>& visit) const {
  journal_.for_each([&](const Entry& entry) {
    if (entry.number <= frontier_.last_fault) visit(entry);
  });
}

void Results::for_each_fault(const std::function<void(const FaultResult&)>& visit) const {
  std::vector<Quality> healthy(schedule_.inputs);
  Quality all_healthy;
  FaultResult result;
  for_each_entry([&](const Entry& entry) {
    if (entry.from == 0) {
      result = {entry.number, entry.flip, schedule_.input_count(entry.number)};
      if (result.inputs == schedule_.inputs) {
        result.quality = all_healthy;
      } else {
        for (std::size_t i = 0; i < result.inputs; ++i)
          result.quality.add(healthy[(schedule_.first_input(entry.number) + i) % healthy.size()]);
      }
      result.healthy_quality = result.quality;
    }
    for (const Output& output : entry.outputs) {
      result.quality.add(healthy[output.input], -1);
      result.quality.add(output.quality);
      result.changed += output.changed ? 1 : 0;
      result.harmful += output.harmful ? 1 : 0;
      if (entry.number == 0) healthy[output.input] = output.quality;
    }
    if (entry.number == 0) all_healthy = result.healthy_quality = result.quality;
    if (entry.through >= schedule_.end_input(entry.number)) visit(result);
  });
}

Summary Results::summary() const {
  Summary summary{.healthy = journal_.through(0), .relevant = frontier_.relevant};
  for_each_fault([&](const FaultResult& result) {
    summary.faults += result.flip ? 1 : 0;
    summary.changed += result.changed;
    summary.harmful += result.harmful;
  });
  return summary;
}

Quality Results::healthy_quality() const {
  Quality quality;
  for_each_fault([&](const FaultResult& result) {
    if (!result.flip) quality = result.quality;
  });
  return quality;
}

void Results::publish() const {
  const auto write_outputs = [this](const char* file, const auto& line_of) {
    records::LineWriter out(folder_ / file);
    for_each_entry([&](const Entry& entry) {
      for (const Output& output : entry.outputs) out.write(line_of(entry, output));
    });
    out.commit();
  };
  write_outputs(kRecordsFile, record_line);
  if (has_replies_) {
    write_outputs(kRepliesFile, [](const Entry& entry, const Output& output) {
      return reply_line(id_of(entry, output), output, fault_of(entry));
    });
  }
  records::LineWriter faults(folder_ / kFaultsFile);
  faults.write(
      "number,tensor,index,bit,role,side,layer,before,after,inputs,changed,harmful,rouge1,bleu,"
      "fault,exact");
  for_each_fault(
      [&](const FaultResult& result) { faults.write(csv_line(result, has_exact_matches_)); });
  faults.commit();
}

std::string record_line(const Entry& entry, const Output& output) {
  return '{' + record_members(id_of(entry, output), output, fault_of(entry)) + '}';
}

std::size_t draw_balanced(const Results& results, std::size_t most, std::uint64_t seed,
                          const std::function<void(const Entry&, const Output&)>& visit) {
  const Summary summary = results.summary();
  const std::size_t size = std::min({most, summary.healthy, summary.changed});
  std::array<std::size_t, 2> unseen = {summary.healthy, summary.changed};
  std::array<std::size_t, 2> wanted = {size, size};
  Random random(seed);
  results.for_each_entry([&](const Entry& entry) {
    const std::size_t label = entry.flip ? 1 : 0;
    for (const Output& output : entry.outputs) {
      if (random.below(unseen[label]--) >= wanted[label]) continue;
      --wanted[label];
      visit(entry, output);
    }
  });
  return size;
}

}  // namespace cled::lab

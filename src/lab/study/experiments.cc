#include "lab/study/experiments.h"

#include <fmt/core.h>

#include <chrono>
#include <utility>

#include "lab/campaign/folder.h"
#include "lab/campaign/generation.h"
#include "lab/runtime/checkpoint/digest.h"
#include "lab/study/fault_lists.h"
#include "records/writer.h"

namespace cled::lab::study {
namespace {

// So few that their healthy runs stay in memory.
constexpr std::size_t kSearchInputs = 16;

FaultSource from_list(std::vector<Fault> faults, const std::string& name) {
  return {fmt::format(R"({{"experiment": "{}"}})", name),
          [list = std::move(faults)](std::size_t number) { return list.at(number - 1); }};
}

std::size_t divided_up(std::size_t a, std::size_t b) { return (a + b - 1) / b; }

}  // namespace

Experiments::Experiments(const Subject& subject, const InputSource& source, const Design& design,
                         const std::filesystem::path& folder)
    : subject_(subject), design_(design), folder_(folder), lock_(lock_folder(folder)) {
  InputSource needed = source;
  needed.limit = std::min(
      source.limit, std::max({design.probe, design.texts, design.relevance_inputs, kSearchInputs}));
  records::LineWriter copy(folder_ / kInputsFile);
  for_each_input(needed, [&, ids = UniqueIds()](const Input& input) mutable {
    if (!input.reference) {
      throw Error(
          fmt::format("{}: the record has no field {}, and a study scores every output; add it, or "
                      "point --reference-field at it",
                      input.place, source.reference_field));
    }
    ids.add(input);
    static_cast<void>(subject.prompt_for(input, Purpose::kAnswer));
    copy.write(input_line(input));
    ++inputs_;
  });
  copy.commit();
  for (std::size_t* size : {&design_.probe, &design_.texts, &design_.relevance_inputs})
    *size = std::min(*size, inputs_);

  const auto add = [&](const char* name, auto list_faults, std::size_t inputs_per_fault) {
    std::vector<Fault> faults =
        list_faults(subject.deployment(), design_.trials, subject.settings().seed);
    const Schedule schedule{
        .faults = faults.size(), .inputs_per_fault = inputs_per_fault, .inputs = design_.probe};
    listed_.emplace_back(Part{name, schedule}, from_list(std::move(faults), name));
  };
  add("by-bit", faults_by_bit, 0);
  add("raised", faults_that_raise, 0);
  add("by-place", faults_by_place, divided_up(design_.probe, 4));
  add("by-site", faults_by_site, 0);
  add("by-damage", faults_by_damage, 0);
  add("by-rate", faults_by_rate, 0);
  if (design_.relevant == 0) return;

  sought_ = random_faults(subject, design_.sought);
  search_ = {"search",
             {.relevant = design_.relevant,
              .inputs_per_fault = design_.relevance_inputs,
              .inputs = std::min(inputs_, std::max(design_.relevance_inputs, kSearchInputs))}};
  // As in the authors' protocol, the relevant faults share out the inputs.
  const std::size_t each = divided_up(design_.texts, design_.relevant);
  texts_ = {fmt::format("texts-{}-from-{}", design_.texts, design_.relevant),
            {.faults = design_.relevant, .inputs_per_fault = each, .inputs = design_.texts}};
  // A study that was begun before version 3 keeps its longer runs.
  if (const auto stored = folder_ / texts_.name / kManifestFile; exists(stored))
    texts_.schedule.inputs_per_fault = Manifest(stored).schedule.inputs_per_fault;
}

double Experiments::seconds_per_generation() const {
  const std::size_t count = std::min(inputs_, kSearchInputs);
  const auto start = std::chrono::steady_clock::now();
  generate_each(
      subject_, first_inputs(count), [](const Input& /*input*/) { return FaultsToRun(1); },
      [](const Generation& /*run*/) {});
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() /
         static_cast<double>(count);
}

double Experiments::work_left() const {
  // A beam search is repeated whole, as is an answer that changes; other faults take one short
  // pass.
  const double usual_cost = subject_.search().beams > 1 ? 0.8 : 0.35;
  constexpr double kChangingCost = 1.3;
  const auto left = [this](const Part& part, double cost) {
    const Journal journal(folder_ / part.name / kJournalFile, part.schedule);
    const Frontier frontier = frontier_of(part.schedule, journal);
    double work = 0;
    for (std::size_t fault = 0; fault <= part.schedule.faults; ++fault) {
      work += (fault == 0 ? 1.2 : cost) *
              static_cast<double>(part.schedule.input_count(fault) -
                                  part.schedule.inputs_below(fault, journal.through(fault)));
    }
    // About one flip in two of the top exponent bit is relevant, and few others are.
    const Selection& sought = design_.sought;
    const std::size_t bits =
        sought.bits.empty() ? sought.injection.storage.bits() : sought.bits.size();
    const std::size_t faults_for_one =
        sought.injection.site == Site::kDeployment ? 2 : bits * 3 / 2;
    const std::size_t missing =
        part.schedule.relevant > 0 ? part.schedule.relevant - frontier.relevant : 0;
    return work +
           cost * static_cast<double>(missing * faults_for_one * part.schedule.input_count(1));
  };
  const double work = left(listed_[0].first, usual_cost) + left(listed_[1].first, kChangingCost) +
                      left(listed_[2].first, kChangingCost) + left(listed_[3].first, usual_cost) +
                      left(listed_[4].first, usual_cost) + left(listed_[5].first, kChangingCost);
  return design_.relevant == 0 ? work
                               : work + left(search_, usual_cost) + left(texts_, kChangingCost);
}

Results Experiments::run_part(const Part& part, const FaultSource& faults,
                              const Progress& progress) const {
  return run_campaign(subject_, first_inputs(part.schedule.inputs), faults, part.schedule,
                      folder_ / part.name,
                      [&](std::string_view stage, std::uint64_t done, std::uint64_t total) {
                        progress(fmt::format("{}, {}", part.name, stage), done, total);
                      });
}

Results Experiments::run_texts(const Results& search, const Progress& progress) const {
  std::vector<Fault> relevant;
  Digest digest;
  search.for_each_fault([&](const FaultResult& result) {
    if (result.changed > 0) digest.add(relevant.emplace_back(result.flip->fault).name() + '\n');
  });
  const std::vector<Fault> turns = faults_in_turn(relevant, texts_.schedule);
  const FaultSource faults = from_list(turns, "relevant faults " + digest.hex().substr(0, 16));
  for (Part part = texts_;;) {
    Results results = run_part(part, faults, progress);
    const std::size_t changed = results.summary().changed;
    std::size_t& goal = part.schedule.faults;
    if (changed >= design_.texts || goal == turns.size()) return results;
    goal = std::min(turns.size(), goal + divided_up((design_.texts - changed) * goal, changed + 1));
  }
}

Campaigns Experiments::run(const Progress& progress) const {
  const auto run_listed = [&](std::size_t i) {
    return run_part(listed_[i].first, listed_[i].second, progress);
  };
  Campaigns campaigns{run_listed(0),
                      run_listed(1),
                      run_listed(2),
                      run_listed(3),
                      run_listed(4),
                      run_listed(5),
                      {},
                      {}};
  if (design_.relevant == 0) return campaigns;
  campaigns.search = run_part(search_, sought_, progress);
  campaigns.texts = run_texts(*campaigns.search, progress);
  return campaigns;
}

}  // namespace cled::lab::study

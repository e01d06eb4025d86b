#include "lab/study/serving.h"

#include <nlohmann/json.hpp>

#include "base/random.h"
#include "cled/guard.h"

namespace cled::lab::study {
namespace {

constexpr std::array kBudgets = {0.005, 0.01, 0.02, 0.05, 0.2};
constexpr std::size_t kRequestsPerInput = 100;
constexpr std::size_t kMostRequests = 100'000;

// What one generation gives, and what a request that began with it is resampled and judged by.
struct Run {
  const Output* output;
  std::size_t unit;  // Its input, or after those its fault.
  std::size_t detector;
};
using Request = std::array<const Run*, 3>;  // No scheme generates more often.

struct Runs {
  std::vector<std::vector<Run>> by_input;  // The healthy one first.
  std::size_t faults = 0;
};

Runs recorded_runs(const Results& results, const Outputs& outputs, const Corpus& corpus) {
  const Schedule& schedule = results.schedule();
  Runs runs;
  for (std::size_t input = 0; input < schedule.inputs; ++input) {
    runs.by_input.push_back(
        {{&outputs.healthy[input], input, corpus.unseen_split_for(input, nullptr)}});
  }
  std::map<std::string, std::size_t> units;
  auto changed = outputs.texts.begin();
  results.for_each_fault([&](const FaultResult& result) {
    if (!result.flip) return;
    const Fault& fault = result.flip->fault;
    const std::size_t unit =
        units.try_emplace(fault.name(), schedule.inputs + units.size()).first->second;
    for (std::size_t i = 0; i < result.inputs; ++i) {
      const std::size_t input = (schedule.first_input(result.number) + i) % schedule.inputs;
      runs.by_input[input].push_back(
          {&outputs.healthy[input], unit, corpus.unseen_split_for(input, &fault)});
    }
    for (; changed != outputs.texts.end() && changed->number == result.number; ++changed) {
      runs.by_input[changed->output.input].back().output = &changed->output;
    }
  });
  runs.faults = units.size();
  return runs;
}

std::vector<Request> draw_requests(const Runs& runs, double fault_rate, std::uint64_t seed) {
  std::vector<Request> requests(std::min(kMostRequests, kRequestsPerInput * runs.by_input.size()));
  Random random(seed);
  for (std::size_t i = 0; i < requests.size(); ++i) {
    const std::vector<Run>& own = runs.by_input[i % runs.by_input.size()];
    for (const Run*& run : requests[i])
      run = &own.at(random.unit() < fault_rate ? 1 + random.below(own.size() - 1) : 0);
  }
  return requests;
}

// Gives the number of generations; the last is delivered.
using Scheme = std::function<int(const Request&)>;

Json serve(const Runs& runs, std::span<const Request> requests, Metric metric,
           const Scheme& scheme) {
  struct Totals {
    double requests = 0;
    double bad = 0;
    double extra = 0;
    Quality quality;
  };
  std::vector<Totals> units(runs.by_input.size() + runs.faults);
  std::size_t bad = 0;
  for (const Request& request : requests) {
    const int extra = scheme(request) - 1;
    const Output& answer = *request.at(extra)->output;
    Totals& unit = units[request[0]->unit];
    ++unit.requests;
    unit.bad += answer.harmful ? 1 : 0;
    unit.extra += extra;
    unit.quality.add(answer.quality);
    bad += answer.harmful ? 1 : 0;
  }
  std::vector<Estimate> found =
      resample({runs.by_input.size(), runs.faults}, [&](std::span<const std::size_t> drawn) {
        Totals sum;
        for (const std::size_t unit : drawn) {
          sum.requests += units[unit].requests;
          sum.bad += units[unit].bad;
          sum.extra += units[unit].extra;
          sum.quality.add(units[unit].quality);
        }
        return std::vector{sum.bad / sum.requests, sum.extra / sum.requests,
                           score_of(sum.quality, metric)};
      });
  return {{"bad_answers", bad},
          {"bad_rate", as_share(found[0], static_cast<double>(requests.size()))},
          {"extra_generations", found[1]},
          {"score", found[2]}};
}

}  // namespace

Json serving(const Results& results, const Outputs& outputs, const Corpus& corpus,
             std::span<const Detector> detectors, const Design& design, std::uint64_t seed,
             const Progress& progress) {
  const Runs runs = recorded_runs(results, outputs, corpus);
  const std::vector<Request> requests = draw_requests(runs, design.fault_rate, seed);
  Json schemes = Json::array();
  const auto add = [&](Json row, const Scheme& scheme) {
    progress("serving requests", schemes.size(), kBudgets.size() + 2);
    row.update(serve(runs, requests, design.metric, scheme));
    schemes.push_back(std::move(row));
  };

  add({{"scheme", "unprotected"}}, [](const Request& /*request*/) { return 1; });
  for (const double budget : kBudgets) {
    if (std::ranges::any_of(detectors, [budget](const Detector& detector) {
          return detector.finest_budget().share > budget;
        }))
      continue;
    add({{"scheme", "cled"}, {"budget", budget}}, [&](const Request& request) {
      std::size_t next = 0;
      return guard(detectors[request[0]->detector],
                   [&] { return request.at(next++)->output->text; }, {Budget{budget}})
          .attempts();
    });
  }
  // Two runs can only show that one is wrong, so a third settles it.
  add({{"scheme", "twice"}}, [](const Request& request) {
    return request[0]->output->text == request[1]->output->text ? 2 : 3;
  });
  return {{"requests", requests.size()}, {"fault_rate", design.fault_rate}, {"schemes", schemes}};
}

}  // namespace cled::lab::study

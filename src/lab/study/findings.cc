#include "lab/study/findings.h"

#include <tbb/global_control.h>

#include <chrono>
#include <nlohmann/json.hpp>

#include "cled/detector.h"
#include "detector/file.h"
#include "lab/campaign/folder.h"
#include "lab/study/detection.h"
#include "lab/study/harm.h"
#include "lab/study/held_out.h"
#include "lab/study/protocols.h"
#include "lab/study/rivals.h"
#include "lab/study/serving.h"
#include "lab/study/windows.h"
#include "training/train.h"

namespace cled::lab::study {
namespace {

constexpr int kVersion = 3;
constexpr const char* kAuthorsFile = "authors-protocol.jsonl.gz";  // Among the campaigns.

Json design_json(const Design& design) {
  const Injection& injection = design.sought.injection;
  Json kinds = Json::array();
  for (const Mistake::Kind kind : design.sought.kinds)
    kinds.push_back(name_in(kMistakeNames, kind));
  return {
      {"metric", name_in(kMetricNames, design.metric)},
      {"trials", design.trials},
      {"probe", design.probe},
      {"relevant", design.relevant},
      {"relevance_inputs", design.relevance_inputs},
      {"bits", design.sought.bits},
      {"site", name_in(kSiteNames, injection.site)},
      {"format", injection.site == Site::kDeployment
                     ? Json()
                     : Json(name_in(kFormatNames, injection.storage.format))},
      {"part", injection.storage.is_quantised() ? Json(name_in(kPartNames, injection.storage.part))
                                                : Json()},
      {"kinds", kinds},
      {"onset", design.sought.fixed_onset ? Json(injection.onset) : Json()},
      {"texts", design.texts}};
}

Estimate harmful_share(const std::vector<const Changed*>& outputs) {
  std::map<std::string, Fraction> by_fault;
  for (const Changed* changed : outputs) {
    Fraction& fault = by_fault[changed->flip.fault.name()];
    fault.part += changed->output.harmful ? 1 : 0;
    ++fault.whole;
  }
  std::vector<Fraction> faults;
  faults.reserve(by_fault.size());
  for (const auto& entry : by_fault) faults.push_back(entry.second);
  return rate_of(faults);
}

// A fault that seldom changes an output is seldom found relevant, and then gives few texts, so the
// data set leans to the grave ones. The search's own outputs show by how much.
Json dataset_json(const Campaigns& campaigns, const Outputs& outputs, const Corpus& corpus,
                  Metric metric) {
  std::vector<const Changed*> drawn;
  for (const Corpus::Row& row : corpus.rows) {
    if (row.changed != nullptr) drawn.push_back(row.changed);
  }
  std::vector<const Changed*> searched;
  searched.reserve(outputs.search.size());
  for (const Changed& changed : outputs.search) searched.push_back(&changed);
  return {{"faults_tried", campaigns.search->summary().faults},
          {"faults_with_texts", corpus.faults.size()},
          {"texts_of_each_class", drawn.size()},
          {"healthy_score", score_of(campaigns.texts->healthy_quality(), metric)},
          {"harmful", harmful_share(drawn)},
          {"harmful_in_search", harmful_share(searched)}};
}

// Null if the data set is too small, which should not cost the user the rest of the report.
std::shared_ptr<const detail::DetectorModel> try_training(const training::Dataset& dataset,
                                                          std::uint64_t seed,
                                                          const Progress& progress) {
  try {
    return training::train(dataset, {.seed = seed}, progress).model;
  } catch (const Error&) {
    return nullptr;
  }
}

double seconds_per_check(const Detector& detector, const std::vector<Output>& outputs) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point start = Clock::now();
  std::size_t checks = 0;
  for (; Clock::now() - start < std::chrono::milliseconds(200); checks += outputs.size()) {
    for (const Output& output : outputs) static_cast<void>(detector.check(output.text));
  }
  return std::chrono::duration<double>(Clock::now() - start).count() / static_cast<double>(checks);
}

}  // namespace

Json run_study(const Subject& subject, const Experiments& experiments,
               double seconds_per_generation, const std::filesystem::path& folder,
               const Progress& progress) {
  const Design& design = experiments.design();
  const std::uint64_t seed = subject.settings().seed;
  const Campaigns campaigns = experiments.run(progress);
  const Outputs outputs = read_outputs(campaigns, experiments.first_inputs(kMaxInputs));
  const Json manifest = Manifest(campaigns.by_bit.folder() / kManifestFile).as_json();
  Json found = {{"kind", "cled-lab study"},
                {"version", kVersion},
                {"model", manifest.at("model")},
                {"seed", seed},
                {"settings", manifest.at("settings")},
                {"design", design_json(design)},
                {"weights", bit_means(subject.model())},
                {"bits", harm_by_bit(campaigns, design.metric)},
                {"places", harm_by_place(campaigns.by_place)},
                {"sites", harm_by_site(campaigns.by_site, design.metric)},
                {"rates", harm_by_rate(campaigns.by_rate, design.metric)},
                {"outputs", typical_outputs(outputs)}};
  for (const Json& row : harm_by_site(campaigns.by_damage, design.metric))
    found["sites"].push_back(row);
  if (!campaigns.texts) return found;

  const Corpus corpus =
      make_corpus(*campaigns.texts, outputs, seed, folder / kDatasetFile, progress);
  found["dataset"] = dataset_json(campaigns, outputs, corpus, design.metric);
  const auto detector =
      is_large_enough(corpus) ? try_training(corpus.dataset, seed, progress) : nullptr;
  if (!detector) return found;

  write_file(folder / kDetectorFile, detail::serialize_detector(*detector));
  const double check_seconds = seconds_per_check(Detector(detector), outputs.healthy);
  found["detection"] = detection(corpus, seed, progress);
  found["protocols"] = protocols(make_authors_corpus(*campaigns.texts, outputs, design.relevant,
                                                     experiments.folder() / kAuthorsFile, progress),
                                 corpus, seed, progress);
  const training::Dataset examples =
      with_contexts(corpus, folder / kDatasetFile, outputs, experiments.first_inputs(design.texts),
                    subject.settings().prefix, progress);
  found["detection"]["windows"] = window_detection(corpus, examples, seed, progress);
  if (const auto windows = try_training(examples, seed, progress))
    write_file(folder / kWindowDetectorFile, detail::serialize_detector(*windows));
  found["timing"] = {{"model_ms", seconds_per_generation * 1e3},
                     {"model_threads", tbb::global_control::active_value(
                                           tbb::global_control::max_allowed_parallelism)},
                     {"detector_ms", check_seconds * 1e3},
                     {"ratio", seconds_per_generation / check_seconds}};
  const std::vector<Detector> detectors = held_out_detectors(corpus, seed);
  found["serving"] = serving(*campaigns.texts, outputs, corpus, detectors, design, seed, progress);
  found["rivals"] = rivals(subject, experiments, outputs, corpus, detectors,
                           check_seconds / seconds_per_generation, progress);
  return found;
}

}  // namespace cled::lab::study

#include "lab/study/rivals.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <map>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "lab/study/performance.h"
#include "lab/study/signals.h"

namespace cled::lab::study {
namespace {

// Each costs a generation and two prefills.
constexpr std::size_t kHealthyRuns = 200;
constexpr std::size_t kRunsOfAFault = 3;

// A layer may leave its healthy range by this share of the range's width.
constexpr float kRangeMargin = 0.1F;

constexpr const char* kDatasetGroup = "data set";

// A healthy or a harmful run, and what each check makes of it.
struct Sample {
  std::size_t input;
  const Changed* changed;  // Null for a healthy run.
  std::string group;
  float score = 0;
  bool not_finite = false;
  bool out_of_range = false;
  bool fails_alone = false;
  bool fails_with_logprobs = false;
  bool differs = false;
};
using Flags = std::function<bool(const Sample&)>;

// In tokens for each request, and in time as a share of a generation.
struct Work {
  double prefilled = 0;
  double generated = 0;
  double time = 0;

  Work operator+(const Work& other) const {
    return {prefilled + other.prefilled, generated + other.generated, time + other.time};
  }
  Work operator*(double times) const {
    return {prefilled * times, generated * times, time * times};
  }
};

Json work_json(const Work& work) {
  return {{"prefilled", work.prefilled}, {"generated", work.generated}, {"time", work.time}};
}

std::vector<Sample> draw_samples(const Outputs& outputs, const Corpus& corpus, std::size_t inputs) {
  std::vector<Sample> samples;
  for (std::size_t input = 0; input < std::min(kHealthyRuns, inputs); ++input)
    samples.push_back({input, nullptr, ""});
  std::map<std::string, std::size_t> taken;
  const auto add = [&](const Changed& changed, std::string_view group) {
    if (changed.output.harmful && taken[changed.flip.fault.name()]++ < kRunsOfAFault)
      samples.push_back({changed.output.input, &changed, std::string(group)});
  };
  for (const Corpus::Row& row : corpus.rows) {
    if (row.changed != nullptr) add(*row.changed, kDatasetGroup);
  }
  for (const Changed& changed : outputs.by_site)
    add(changed, name_in(kSiteNames, changed.flip.fault.injection.site));
  return samples;
}

// By fold of inputs, the ranges of the healthy runs outside it.
std::array<std::vector<Extremes>, kFolds> healthy_ranges(std::span<const Sample> samples,
                                                         std::span<const Signals> signals) {
  std::array<std::vector<Extremes>, kFolds> ranges;
  for (std::size_t fold = 0; fold < kFolds; ++fold) {
    ranges[fold].resize(signals.front().layers.size());
    for (std::size_t i = 0; i < samples.size(); ++i) {
      if (samples[i].changed != nullptr || samples[i].input % kFolds == fold) continue;
      for (std::size_t layer = 0; layer < ranges[fold].size(); ++layer)
        ranges[fold][layer].add(signals[i].layers.at(layer));
    }
  }
  return ranges;
}

bool is_within(const Extremes& layer, const Extremes& range) {
  const float margin = kRangeMargin * (range.greatest - range.least);
  return layer.least >= range.least - margin && layer.greatest <= range.greatest + margin;
}

verify::Sampling sampling_of(const Subject& subject) {
  const Search& search = subject.search();
  const SpecialTokens& special = subject.model().special;
  return {.temperature = search.temperature,
          .top_p = search.top_p,
          .top_k = search.top_k,
          .reshaped = search.beams > 1 || search.min_length > 0 ||
                      search.no_repeat_ngram_size > 0 || special.forced_first ||
                      special.forced_last || !special.banned.empty()};
}

void judge(Sample& sample, Signals signals, std::span<const Extremes> ranges,
           const verify::Sampling& sampling) {
  sample.not_finite = std::ranges::any_of(
      signals.layers, [](const Extremes& layer) { return std::isnan(layer.least); });
  sample.out_of_range = !std::ranges::equal(signals.layers, ranges, is_within);
  sample.fails_with_logprobs = !verify::evidence_against(signals.tokens, sampling).empty();
  for (verify::Scored& token : signals.tokens) token.served.reset();
  sample.fails_alone = !verify::evidence_against(signals.tokens, sampling).empty();
}

Estimate flagged_in(std::span<const Sample> samples, std::string_view group, const Flags& flags) {
  std::map<std::string, Fraction> by_unit;
  for (const Sample& sample : samples) {
    if (sample.group != group) continue;
    Fraction& unit = by_unit[sample.changed != nullptr ? sample.changed->flip.fault.name()
                                                       : std::to_string(sample.input)];
    unit.part += flags(sample) ? 1 : 0;
    ++unit.whole;
  }
  std::vector<Fraction> units;
  units.reserve(by_unit.size());
  for (const auto& entry : by_unit) units.push_back(entry.second);
  return rate_of(units);
}

class Comparison {
 public:
  Comparison(std::vector<Sample> samples, std::vector<float> healthy_scores, const Work& generation,
             const Costs& costs, double check_time)
      : samples_(std::move(samples)),
        healthy_scores_(std::move(healthy_scores)),
        generation_(generation),
        scoring_{generation.prefilled + generation.generated, 0, costs.scoring},
        scanning_{.time = costs.scanning},
        checking_{.time = check_time} {
    std::ranges::sort(healthy_scores_, std::greater<>());
    for (const Sample& sample : samples_) {
      if (sample.changed != nullptr) ++groups_[sample.group];
    }
  }

  [[nodiscard]] Json whole(bool tests_answer_alone) const {
    Json schemes = Json::array();
    const auto add = [&](const char* name, const Flags& flags, const Work& always) {
      const Estimate alarms = flagged_in(samples_, "", flags);
      Json caught = Json::object();
      for (const auto& group : groups_)
        caught[group.first] = flagged_in(samples_, group.first, flags);
      schemes.push_back({{"scheme", name},
                         {"caught", caught},
                         {"false_alarms", alarms},
                         {"work", work_json(always + generation_ * alarms.value)}});
    };
    add(
        "cled", [](const Sample& sample) { return sample.score >= kPaperThreshold; }, checking_);
    add("nan", &Sample::not_finite, scanning_);
    add("range", &Sample::out_of_range, scanning_);
    if (tests_answer_alone) add("verify", &Sample::fails_alone, scoring_);
    add("verify_logprobs", &Sample::fails_with_logprobs, scoring_);
    add("twice", &Sample::differs, generation_);
    return {{"healthy_runs", std::ranges::count(samples_, nullptr, &Sample::changed)},
            {"harmful_runs", groups_},
            {"generation", work_json(generation_)},
            {"schemes", schemes},
            {"curves", {{"cled", curve(false)}, {"verify_logprobs", curve(true)}}}};
  }

 private:
  // The most doubtful share of answers is run again or, if `verifies`, is verified first.
  [[nodiscard]] Json curve(bool verifies) const {
    Json points = Json::array();
    for (const double share : {0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0}) {
      const auto doubted =
          static_cast<std::size_t>(share * static_cast<double>(healthy_scores_.size()));
      if (doubted == 0 || (!verifies && share == 1)) continue;
      const float threshold = doubted < healthy_scores_.size() ? healthy_scores_[doubted] : -1;
      const Flags flags = [=](const Sample& sample) {
        return sample.score > threshold && (!verifies || sample.fails_with_logprobs);
      };
      const Work work = verifies
                            ? scoring_ * share + generation_ * flagged_in(samples_, "", flags).value
                            : generation_ * share;
      points.push_back({{"share", share},
                        {"caught", flagged_in(samples_, kDatasetGroup, flags)},
                        {"work", work_json(work + checking_)}});
    }
    return points;
  }

  std::vector<Sample> samples_;
  std::vector<float> healthy_scores_;  // Of all inputs, in falling order.
  std::map<std::string, std::size_t> groups_;
  Work generation_;
  Work scoring_;
  Work scanning_;
  Work checking_;
};

}  // namespace

Json rivals(const Subject& subject, const Experiments& experiments, const Outputs& outputs,
            const Corpus& corpus, std::span<const Detector> detectors, double check_time,
            const Progress& progress) {
  const auto score_of = [&](const Output& output, const Fault* fault) {
    return detectors[corpus.unseen_split_for(output.input, fault)].check(output.text).score;
  };
  std::vector<float> healthy_scores(outputs.healthy.size());
  std::ranges::transform(outputs.healthy, healthy_scores.begin(),
                         [&](const Output& output) { return score_of(output, nullptr); });

  std::vector<Sample> samples = draw_samples(outputs, corpus, outputs.healthy.size());
  std::vector<Pairing> runs(samples.size());
  std::ranges::transform(samples, runs.begin(), [](const Sample& sample) {
    return Pairing{sample.input, sample.changed != nullptr ? &sample.changed->flip.fault : nullptr};
  });
  const std::vector<Signals> signals = signals_of(subject, experiments, runs, progress);
  const auto ranges = healthy_ranges(samples, signals);
  const verify::Sampling sampling = sampling_of(subject);
  Work sum;
  for (std::size_t i = 0; i < samples.size(); ++i) {
    Sample& sample = samples[i];
    const Output& healthy = outputs.healthy[sample.input];
    const Output& output = sample.changed != nullptr ? sample.changed->output : healthy;
    sample.score = score_of(output, runs[i].fault);
    sample.differs = output.text != healthy.text;
    judge(sample, signals[i], ranges[sample.input % kFolds], sampling);
    if (sample.changed == nullptr)
      sum = sum + Work{static_cast<double>(signals[i].prompt_tokens),
                       static_cast<double>(output.tokens), 1};
  }
  return Comparison(std::move(samples), std::move(healthy_scores), sum * (1 / sum.time),
                    measure_costs(subject, experiments), check_time)
      .whole(!sampling.reshaped);
}

}  // namespace cled::lab::study

#include "report/survey.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <span>
#include <unordered_map>

#include "page/axis.h"
#include "report/episodes.h"
#include "report/examples.h"
#include "report/judged.h"
#include "report/outages.h"
#include "report/words.h"

namespace cled::report {
namespace {

// Numbers the models, the replicas or the kinds, and counts their answers.
class Groups {
 public:
  explicit Groups(std::size_t most) : most_(most) {}

  std::uint16_t number_of(const std::string& name) {
    auto found = numbers_.find(name);
    if (found == numbers_.end() && all.size() < most_ + 2) {
      found = numbers_.emplace(name, all.size()).first;
      all.push_back({name});
    }
    return found == numbers_.end() ? kTooMany : found->second;
  }

  std::uint16_t add(const std::string& name, bool flagged) {
    const std::uint16_t number = number_of(name);
    all[number].count.add(flagged);
    return number;
  }

  [[nodiscard]] std::span<const Group> named() const {
    return std::span(all).subspan(kTooMany + 1);
  }
  [[nodiscard]] bool overflowed() const { return all[kTooMany].count.total > 0; }

  // Those that stand out, and then those that are surely flagged most.
  [[nodiscard]] std::vector<std::uint16_t> ranked() const {
    std::vector<std::uint16_t> numbers;
    for (std::size_t number = 0; number < all.size(); ++number)
      if (all[number].count.total > 0) numbers.push_back(static_cast<std::uint16_t>(number));
    std::ranges::sort(numbers, {}, [this](std::uint16_t number) {
      const Group& group = all[number];
      return std::tuple(!group.stands_out, -group.count.interval().first,
                        std::string_view(group.name));
    });
    return numbers;
  }

  [[nodiscard]] std::vector<Group> in_rank() const {
    std::vector<Group> groups;
    for (const std::uint16_t number : ranked()) groups.push_back(all[number]);
    return groups;
  }

  std::vector<Group> all{{""}, {"(all others)"}};

 private:
  std::size_t most_;
  std::unordered_map<std::string, std::uint16_t> numbers_{{"", kUnnamed}};
};

class Survey {
 public:
  explicit Survey(Summary& summary) : summary_(summary) {}

  void add(Judged judged) {
    if (!judged.shape) return;
    if (files_.empty() || files_.back() != judged.shape) files_.push_back(judged.shape);
    for (Judged::Answer& answer : judged.answers) add(answer);
    for (const std::string& replica : judged.failed_at) {
      const std::uint16_t number = replicas_.number_of(replica);
      ++replicas_.all[number].failed_requests;
    }
    for (const Channel channel : kChannels) {
      for (Count* count : {&channels_[channel], &summary_.texts}) {
        count->total += judged.channels[channel].total;
        count->flagged += judged.channels[channel].flagged;
      }
    }
    Waste& waste = summary_.waste;
    waste = {waste.answers + judged.waste.answers, waste.tokens + judged.waste.tokens,
             waste.all_tokens + judged.waste.all_tokens,
             waste.is_from_bytes || judged.waste.is_from_bytes};
    if (odd_time_.empty()) odd_time_ = judged.odd_time;
  }

  void conclude() {
    timeline_.close();
    summary_.has_times = timeline_.has_times();
    summary_.first_time = timeline_.first_time();
    summary_.last_time = timeline_.last_time();
    const std::vector<Episode> episodes =
        find_episodes(timeline_, fleet_, prompts_, summary_.budget);
    std::vector<std::string> named;
    for (const Episode& episode : episodes) {
      summary_.findings.push_back(finding_of(episode));
      const std::uint16_t number = episode.replica.value_or(*episode.models.begin());
      (episode.replica ? replicas_ : models_).all[number].stands_out = true;
      named.push_back(fmt::format("{} {}", episode.replica ? "replica" : "model", number));
    }
    std::ranges::stable_sort(summary_.findings, std::greater(),
                             [](const Finding& one) { return one.during.flagged; });
    summary_.outages = find_outages(replicas_.named());
    count_over_time(episodes);
    summary_.models = models_.in_rank();
    summary_.replicas = replicas_.in_rank();
    std::vector<std::string> kinds;
    for (const Group& kind : kinds_.in_rank()) {
      summary_.kinds.push_back({kind.name, {summary_.answers.total, kind.count.flagged}});
      kinds.push_back(kind.name);
    }
    for (const Channel channel : kChannels) {
      if (channels_[channel].total > 0)
        summary_.channels.push_back(
            {std::string(name_in(kChannelNames, channel)), channels_[channel]});
    }
    summary_.worst = worst_.choose(named, kinds);
    add_caveats();
  }

 private:
  static constexpr std::size_t kMostModels = 256;
  static constexpr std::size_t kMostReplicas = 1024;

  void add(Judged::Answer& answer) {
    if (answer.verify) {
      const std::optional<bool> failed = answer.verify(answer);
      failed ? summary_.verified.add(*failed) : static_cast<void>(++summary_.unverified);
    }
    Entry& entry = answer.entry;
    const bool flagged = answer.example != nullptr;
    entry.file = static_cast<std::uint32_t>(files_.size() - 1);
    entry.model = models_.add(answer.model, flagged);
    entry.replica = replicas_.add(answer.replica, flagged);
    if (flagged) {
      answer.example->time = entry.time;
      entry.kind = kinds_.add(answer.example->kind, true);
      worst_.add(*answer.example, {answer.example->kind, fmt::format("model {}", entry.model),
                                   fmt::format("replica {}", entry.replica)});
    }
    summary_.answers.add(flagged);
    fleet_[entry.model].insert(entry.replica);
    prompts_.add(entry);
    timeline_.add(entry);
  }

  [[nodiscard]] Moment moment_of(const Entry& entry, std::int64_t position) const {
    const logs::Shape& shape = *files_[entry.file];
    return {entry.time,
            records::Place{shape.file, entry.row, shape.form == logs::Form::kJsonValues}.text(),
            position};
  }

  [[nodiscard]] Finding finding_of(const Episode& episode) const {
    const std::uint16_t model = *episode.models.begin();
    const std::set<std::uint16_t>& serving = fleet_.at(model);
    const std::uint16_t replica =
        episode.replica.value_or(serving.size() == 1 ? *serving.begin() : kUnnamed);
    const auto commonest =
        std::ranges::max_element(episode.kinds, {}, [](const auto& entry) { return entry.second; });
    // So few answers would have had no flag even if the fault had been there.
    constexpr double kFlagsOfAChange = 3;
    return {episode.sign,
            replicas_.all[replica].name,
            episode.models.size() == 1 ? models_.all[model].name : "",
            moment_of(episode.began, episode.first),
            static_cast<double>(episode.before.total) * episode.raised_share < kFlagsOfAChange,
            episode.last ? std::optional(moment_of(episode.ended, *episode.last)) : std::nullopt,
            episode.during,
            episode.before,
            episode.peers,
            episode.replica.has_value(),
            commonest == episode.kinds.end() ? "" : kinds_.all[commonest->first].name};
  }

  // A few rows from a wrong clock must not squeeze all the others into one stretch. They count
  // towards the first or the last.
  [[nodiscard]] std::pair<double, double> times_to_show() const {
    const auto size = static_cast<std::int64_t>(timeline_.size());
    std::pair<double, double> most;
    timeline_.for_each([&](const Entry& entry, std::int64_t position) {
      if (position == size / 200) most.first = entry.time;
      if (position == size - 1 - size / 200) most.second = entry.time;
    });
    const std::pair all(timeline_.first_time(), timeline_.last_time());
    return all.second - all.first > 10 * (most.second - most.first) ? most : all;
  }

  void count_over_time(const std::vector<Episode>& episodes) {
    constexpr std::size_t kMostRows = 16;
    constexpr double kAnswersOfAStretch = 40;
    if (timeline_.size() == 0) return;
    const bool timed = timeline_.has_times();
    const auto answers = static_cast<double>(timeline_.size());
    const auto [first, last] = timed ? times_to_show() : std::pair(0.0, answers - 1);
    Stretches& stretches = summary_.stretches;
    const double least = (last - first) / std::clamp(answers / kAnswersOfAStretch, 8.0, 72.0);
    // Steps may be fractions, such as epochs, but no stretch lies between two whole ones.
    const bool is_whole =
        first == std::floor(first) && last == std::floor(last) && last - first != 1;
    stretches.width =
        timed && summary_.step_field.empty()
            ? page::round_duration(least)
            : page::round_step(
                  std::max(least, is_whole || first == last ? 1 : (std::abs(first) + 1) * 1e-9));
    stretches.start = std::floor(first / stretches.width) * stretches.width;
    const auto stretch_of = [&stretches, from = first, to = last](double at) {
      return static_cast<std::size_t>(
          std::max(0.0, (std::clamp(at, from, to) - stretches.start) / stretches.width));
    };
    stretches.all.resize(stretch_of(last) + 1);
    if (!episodes.empty()) stretches.named = stretches.all;
    for (Groups* groups : {&models_, &replicas_}) {
      const std::vector<std::uint16_t> ranked = groups->ranked();
      for (std::size_t rank = 0; rank < std::min(kMostRows, ranked.size()); ++rank)
        groups->all[ranked[rank]].over_time = stretches.all;
    }
    timeline_.for_each([&](const Entry& entry, std::int64_t position) {
      const std::size_t stretch = stretch_of(timed ? entry.time : static_cast<double>(position));
      stretches.all[stretch].add(entry.flagged());
      if (std::ranges::any_of(episodes, [&](const Episode& one) { return one.concerns(entry); }))
        stretches.named[stretch].add(entry.flagged());
      for (Group* group : {&models_.all[entry.model], &replicas_.all[entry.replica]})
        if (!group->over_time.empty()) group->over_time[stretch].add(entry.flagged());
    });
  }

  void add_caveats() {
    std::vector<std::string>& caveats = summary_.caveats;
    if (!odd_time_.empty() && !summary_.step_field.empty()) {
      caveats.push_back(
          fmt::format("The step {} is no number; point --step-field at one.", odd_time_));
    } else if (!odd_time_.empty()) {
      caveats.push_back(fmt::format(
          "The time {} was not understood. Write times as 2026-01-31T09:30:00Z or as seconds since "
          "1970, or point --time-field at such, or --step-field at a plain number.",
          odd_time_));
    }
    if (const std::uint64_t left_out = summary_.answers.total - timeline_.size(); left_out > 0) {
      caveats.push_back(
          fmt::format("The findings and the chart leave out {} with {} {}, unlike most.",
                      counted(left_out, "answer"), timeline_.has_times() ? "no" : "a",
                      summary_.step_field.empty() ? "time" : "step"));
    }
    if (summary_.answers.total > 0 && replicas_.all[kUnnamed].count.total == summary_.answers.total)
      caveats.emplace_back(
          "The log names no replicas. If it has them, point --replica-field at them.");
    if (models_.overflowed() || replicas_.overflowed()) {
      caveats.push_back(
          fmt::format("Past the first {} models and {} replicas, the others count as one.",
                      kMostModels, kMostReplicas));
    }
  }

  Summary& summary_;
  std::vector<std::shared_ptr<const logs::Shape>> files_;
  Groups models_{kMostModels};
  Groups replicas_{kMostReplicas};
  Groups kinds_{kMostModels};
  ByChannel<Count> channels_{};
  Fleet fleet_;
  FrequentPrompts prompts_;
  Timeline timeline_;
  WorstExamples worst_;
  std::string odd_time_;
};

}  // namespace

Summary survey(const logs::Source& source, const Detector& detector, const Options& options,
               const logs::OnError& on_error, const Progress& progress) {
  const Budget budget = options.budget.value_or(detector.default_budget());
  static_cast<void>(detector.threshold(budget));  // Refuse once, not for every text.
  Summary summary;
  summary.detector = options.detector_name;
  summary.budget = budget.share;
  const std::string& step = source.fields[logs::Field::kStep];
  summary.step_field = step.substr(step.starts_with('/') ? 1 : 0);
  Survey survey(summary);
  const logs::Totals totals = logs::stream_rows<Judged>(
      source,
      [&](const logs::Row& row, Judged& judged) {
        judged.add(row, detector, budget, options.with_text, !step.empty(), options.verify);
      },
      [&](Judged judged) { survey.add(std::move(judged)); }, on_error, progress);
  for (const auto& shape : totals.files) summary.files.push_back(shape->file);
  summary.layouts = totals.layouts;
  summary.rows = totals.rows;
  summary.failed_requests = totals.failed_requests;
  summary.rows_without_text = totals.rows_without_text;
  summary.errors = totals.errors;
  if (totals.errors > 0) {
    summary.caveats.push_back(fmt::format("The reading met {}, so some of the log is missing here.",
                                          counted(totals.errors, "error")));
  }
  survey.conclude();
  return summary;
}

}  // namespace cled::report

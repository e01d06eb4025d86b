#include "proxy/metrics.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <set>
#include <shared_mutex>

#include "base/channels.h"
#include "base/names.h"
#include "guard/actions.h"

namespace cled::serving {

namespace {

// In the order of Count.
constexpr std::array<std::pair<const char*, const char*>, 10> kCounters = {{
    {"cled_requests_total", "Generation requests, by the upstream first asked and the outcome."},
    {"cled_answers_total", "Answers judged, re-runs included."},
    {"cled_flags_total", "Flagged answers, by the kind of their first reason."},
    {"cled_reruns_total", "Requests run again, by the upstream whose answer went wrong."},
    {"cled_reruns_skipped_total", "Flagged answers that were not run again, by the reason."},
    {"cled_upstream_errors_total", "Calls that broke or got no response, by the cause."},
    {"cled_guard_failures_total", "Replies that cled could not read in full, and let pass."},
    {"cled_refused_total", "Requests that cled itself refused, by the error code."},
    {"cled_lost_lines_total", "Writes to the log or a record file that were dropped."},
    {"cled_reloads_total", "Times that the configuration was read again, by the result."},
}};

// The commonest. The others appear with their first flag.
constexpr std::array kUsualKinds = {"empty", "repetition", "fixed_output"};
constexpr std::array kRefusals = {"bad_budget",        "bad_record",          "bad_request",
                                  "headers_too_large", "model_not_found",     "no_upstream",
                                  "overloaded",        "request_too_complex", "request_too_large",
                                  "too_many_texts",    "foreign_origin",      "invalid_api_key",
                                  "model_unknown",     "not_ready",           "wrong_port"};

std::string label_of(const prometheus::ClientMetric& metric, std::string_view name) {
  const auto found = std::ranges::find(metric.label, name, &prometheus::ClientMetric::Label::name);
  return found != metric.label.end() ? found->value : "";
}

template <typename Metric, typename... Arguments>
void remove_series(prometheus::Family<Metric>& family, const std::set<std::string>& kept,
                   const Arguments&... arguments) {
  for (const auto& collected : family.Collect()) {
    for (const prometheus::ClientMetric& metric : collected.metric) {
      if (kept.contains(label_of(metric, "upstream"))) continue;
      Metrics::Labels labels;
      for (const auto& label : metric.label) labels[label.name] = label.value;
      family.Remove(&family.Add(labels, arguments...));
    }
  }
}

}  // namespace

struct Metrics::Families {
  prometheus::Registry registry;
  std::vector<prometheus::Family<prometheus::Counter>*> counters;
  prometheus::Family<prometheus::Histogram>& scores =
      prometheus::BuildHistogram()
          .Name("cled_score")
          .Help("The detector's score of each text.")
          .Register(registry);
  const prometheus::Histogram::BucketBoundaries score_buckets{0.01, 0.03, 0.1, 0.2, 0.3,
                                                              0.5,  0.7,  0.9, 0.99};
  prometheus::Gauge& connections = prometheus::BuildGauge()
                                       .Name("cled_connections")
                                       .Help("Open connections of clients.")
                                       .Register(registry)
                                       .Add({});
  prometheus::Histogram& hold =
      prometheus::BuildHistogram()
          .Name("cled_hold_seconds")
          .Help("How long a stream's first text was held back.")
          .Register(registry)
          .Add({}, prometheus::Histogram::BucketBoundaries{0.01, 0.1, 0.25, 0.5, 1, 2.5, 10, 60});
  std::mutex mutex;  // For the names.
  std::set<std::string, std::less<>> models;
  std::map<std::string, std::set<std::string>> prepared;  // The models of each upstream.
  std::set<std::string> counted;                          // The upstreams that have series.
  std::shared_mutex removing;                             // Held to remove a series.

  prometheus::Histogram& score_of(const std::string& upstream, std::string_view channel) {
    return scores.Add({{"upstream", upstream}, {"channel", std::string(channel)}}, score_buckets);
  }
};

Metrics::Metrics() : families_(std::make_unique<Families>()) {
  for (const auto& [name, help] : kCounters) {
    families_->counters.push_back(
        &prometheus::BuildCounter().Name(name).Help(help).Register(families_->registry));
  }
  for (const char* code : kRefusals) add(Count::kRefused, {{"code", code}}, 0);
  for (const char* file : {"log", "pairs", "sample"}) add(Count::kLostLines, {{"file", file}}, 0);
  for (const char* result : {"ok", "failed"}) add(Count::kReloads, {{"result", result}}, 0);
}

Metrics::~Metrics() = default;

void Metrics::prepare(const std::string& upstream, const std::string& model) {
  if (const std::lock_guard lock(families_->mutex);
      !families_->prepared[upstream].insert(model).second)
    return;
  const auto start = [&](Count count, const char* label, std::string_view value) {
    add(count, {{"upstream", upstream}, {"model", model}, {label, std::string(value)}}, 0);
  };
  for (const std::string_view outcome : kOutcomeNames)
    if (outcome != "pending") start(Count::kRequests, "outcome", outcome);
  for (const char* verdict : {"clean", "corrupted"}) start(Count::kAnswers, "verdict", verdict);
  for (const char* kind : kUsualKinds) start(Count::kFlags, "kind", kind);
  for (const char* reason : {"effects", "observing", "rate_cap", "released"})
    start(Count::kRerunsSkipped, "reason", reason);
  add(Count::kReruns, {{"upstream", upstream}, {"model", model}}, 0);
  for (const char* cause : {"upstream_broken", "upstream_timeout", "upstream_unreachable"})
    add(Count::kUpstreamErrors, {{"upstream", upstream}, {"cause", cause}}, 0);
  add(Count::kGuardFailures, {{"upstream", upstream}}, 0);
  const std::shared_lock lock(families_->removing);
  for (const std::string_view channel : kChannelNames) families_->score_of(upstream, channel);
}

void Metrics::keep_only(const FleetStatus& fleet) {
  std::set<std::string> kept = {""};
  for (const auto& [pool, statuses] : fleet)
    for (const Health::Status& status : statuses) kept.insert(status.replica->name);
  const std::scoped_lock lock(families_->mutex, families_->removing);
  if (std::ranges::includes(kept, families_->counted)) return;
  std::erase_if(families_->counted,
                [&kept](const std::string& name) { return !kept.contains(name); });
  std::erase_if(families_->prepared,
                [&kept](const auto& entry) { return !kept.contains(entry.first); });
  for (auto* family : families_->counters) remove_series(*family, kept);
  remove_series(families_->scores, kept, families_->score_buckets);
}

std::string Metrics::model_label(std::string_view model, bool served) {
  const std::lock_guard lock(families_->mutex);
  auto& models = families_->models;
  if (served && models.size() < kMaxModels && is_plain_name(model)) models.emplace(model);
  return std::string(models.contains(model) ? model : "other");
}

void Metrics::add(Count count, const Labels& labels, double amount) {
  std::shared_lock counting(families_->removing);
  families_->counters[static_cast<std::size_t>(count)]->Add(labels).Increment(amount);
  counting.unlock();
  const std::lock_guard lock(families_->mutex);
  if (const auto upstream = labels.find("upstream"); upstream != labels.end())
    families_->counted.insert(upstream->second);
}

void Metrics::add_connections(int change) { families_->connections.Increment(change); }
void Metrics::observe_hold(double seconds) { families_->hold.Observe(seconds); }

void Metrics::observe_score(const std::string& upstream, Channel channel, double score) {
  const std::shared_lock lock(families_->removing);
  families_->score_of(upstream, name_in(kChannelNames, channel)).Observe(score);
}

std::string Metrics::as_prometheus(const FleetStatus& fleet) {
  keep_only(fleet);
  // Made anew each time, so that a replica which has gone leaves no state behind.
  prometheus::Registry states;
  const auto family = [&states](const char* name, const char* help) {
    return &prometheus::BuildGauge().Name(name).Help(help).Register(states);
  };
  auto* sick = family("cled_upstream_sick", "1 while an upstream is taken for a sick machine.");
  auto* suspect = family("cled_upstream_suspect",
                         "1 while it is under a suspicion that nothing has confirmed.");
  auto* down = family("cled_upstream_down", "1 while it cannot be reached.");
  auto* serving = family("cled_upstream_in_service", "1 unless it is down or has been taken out.");
  auto* failing = family("cled_probe_failing", "1 while its probes get no answer.");
  auto* distance =
      family("cled_probe_distance", "How far its latest probes are from their reference.");
  const auto counter = [&states](const char* name, const char* help) {
    return &prometheus::BuildCounter().Name(name).Help(help).Register(states);
  };
  auto* probes = counter("cled_probes_total", "Requests that cled made to probe a replica.");
  auto* probe_tokens = counter("cled_probe_tokens_total",
                               "Their tokens, prompts included, as the server counts them.");
  auto* verified = counter("cled_verifications_total",
                           "A replica's answers that were to be scored again, by the verdict.");
  auto* scored = counter("cled_scored_tokens_total",
                         "Tokens that a replica scored to verify answers, prompts included.");
  for (const auto& [pool, statuses] : fleet) {
    for (const Health::Status& status : statuses) {
      const Replica& replica = *status.replica;
      const Health::Probing& probing = status.probing;
      const Labels labels = {{"upstream", replica.name}};
      sick->Add(labels).Set(replica.sick ? 1 : 0);
      suspect->Add(labels).Set(status.condition() == Condition::kSuspect ? 1 : 0);
      down->Add(labels).Set(replica.down ? 1 : 0);
      serving->Add({{"upstream", replica.name}, {"pool", pool}})
          .Set(replica.down || replica.out ? 0 : 1);
      failing->Add(labels).Set(probing.problem.empty() ? 0 : 1);
      if (probing.distance) distance->Add(labels).Set(*probing.distance);
      probes->Add(labels).Increment(static_cast<double>(probing.probes));
      probe_tokens->Add(labels).Increment(static_cast<double>(probing.probe_tokens));
      scored->Add(labels).Increment(static_cast<double>(probing.scored_tokens));
      for (std::size_t i = 0; i < probing.verified.size(); ++i)
        verified
            ->Add({{"upstream", replica.name}, {"verdict", std::string(Audit::kVerdictNames[i])}})
            .Increment(static_cast<double>(probing.verified[i]));
    }
  }
  const prometheus::TextSerializer serializer;
  return serializer.Serialize(families_->registry.Collect()) +
         serializer.Serialize(states.Collect());
}

std::string Metrics::as_json(const FleetStatus& fleet) const {
  const auto totals = [this](Count count, std::initializer_list<std::string_view> outcomes = {}) {
    std::map<std::string, double> sums;
    for (const auto& family : families_->counters[static_cast<std::size_t>(count)]->Collect()) {
      for (const prometheus::ClientMetric& metric : family.metric) {
        if (outcomes.size() == 0 || std::ranges::count(outcomes, label_of(metric, "outcome")) > 0)
          sums[label_of(metric, "upstream")] += metric.counter.value;
      }
    }
    return sums;
  };
  auto answers = totals(Count::kAnswers);
  auto flags = totals(Count::kFlags);
  auto corrected = totals(Count::kRequests, {"corrected", "resumed"});
  auto errors = totals(Count::kUpstreamErrors);
  std::vector<std::string> rows;
  for (const auto& [pool, statuses] : fleet) {
    for (const Health::Status& status : statuses) {
      const Replica& replica = *status.replica;
      const std::string& name = replica.name;
      const auto [passed, failed, unchecked] = status.probing.verified;
      rows.push_back(
          json_object({{"name", json_string(name)},
                       {"pool", json_string(pool)},
                       {"answers", fmt::to_string(answers[name])},
                       {"flagged", fmt::to_string(flags[name])},
                       {"corrected", fmt::to_string(corrected[name])},
                       {"errors", fmt::to_string(errors[name])},
                       {"verified", json_count(passed + failed)},
                       {"disproved", json_count(failed)},
                       {"sick", fmt::to_string(replica.sick.load())},
                       {"state", json_string(name_in(kConditionNames, status.condition()))},
                       {"in_service", fmt::to_string(replica.in_service())},
                       {"why", json_string(status.why())},
                       {"probe_problem", json_string(status.probing.problem)}}));
    }
  }
  return json_array(rows);
}

}  // namespace cled::serving

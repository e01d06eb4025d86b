#include "proxy/telemetry/metrics.h"

#include <fmt/format.h>
#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <set>

#include "records/json_document.h"

namespace cled::proxy {
namespace {

// In the order of Count.
constexpr std::array<std::pair<const char*, const char*>, 9> kCounters = {{
    {"cled_requests_total", "Generation requests, by the upstream first asked and the outcome."},
    {"cled_answers_total", "Answers judged, re-runs included."},
    {"cled_flags_total", "Flagged answers, by the kind of their first reason."},
    {"cled_reruns_total", "Requests run again, by the upstream whose answer went wrong."},
    {"cled_reruns_skipped_total", "Flagged answers that were not run again, by the reason."},
    {"cled_upstream_errors_total", "Calls that gave no whole response, by the cause."},
    {"cled_guard_failures_total", "Replies that cled could not read in full, and let pass."},
    {"cled_refused_total", "Requests that cled itself refused, by the error code."},
    {"cled_lost_lines_total", "Writes to the log or a record file that were dropped."},
}};

bool is_plain_name(std::string_view name) {
  constexpr std::size_t kLongest = 128;
  return !name.empty() && name.size() <= kLongest && std::ranges::all_of(name, [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("._:/@+-").find(static_cast<char>(c)) != std::string_view::npos;
  });
}

std::string label_of(const prometheus::ClientMetric& metric, std::string_view name) {
  const auto found = std::ranges::find(metric.label, name, &prometheus::ClientMetric::Label::name);
  return found != metric.label.end() ? found->value : "";
}

}  // namespace

struct Metrics::Families {
  prometheus::Registry registry;
  std::vector<prometheus::Family<prometheus::Counter>*> counters;
  prometheus::Family<prometheus::Gauge>& sick =
      prometheus::BuildGauge()
          .Name("cled_upstream_sick")
          .Help("1 while an upstream is taken for a sick machine.")
          .Register(registry);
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
  std::vector<std::string> upstreams;
  std::mutex mutex;
  std::set<std::string, std::less<>> models;
};

Metrics::Metrics(const std::vector<std::string>& upstreams)
    : families_(std::make_unique<Families>()) {
  families_->upstreams = upstreams;
  for (const auto& [name, help] : kCounters) {
    families_->counters.push_back(
        &prometheus::BuildCounter().Name(name).Help(help).Register(families_->registry));
  }
  for (const std::string& upstream : upstreams) set_sick(upstream, false);
}

Metrics::~Metrics() = default;

std::string Metrics::model_label(std::string_view model, bool served) {
  const std::lock_guard lock(families_->mutex);
  auto& models = families_->models;
  if (served && models.size() < kMaxModels && is_plain_name(model)) models.emplace(model);
  return std::string(models.contains(model) ? model : "other");
}

void Metrics::add(Count count, const Labels& labels) {
  families_->counters[static_cast<std::size_t>(count)]->Add(labels).Increment();
}

void Metrics::add_connections(int change) { families_->connections.Increment(change); }
void Metrics::observe_hold(double seconds) { families_->hold.Observe(seconds); }

void Metrics::set_sick(const std::string& upstream, bool sick) {
  families_->sick.Add({{"upstream", upstream}}).Set(sick ? 1 : 0);
}

std::string Metrics::as_prometheus() const {
  return prometheus::TextSerializer().Serialize(families_->registry.Collect());
}

std::string Metrics::as_json() const {
  const auto total = [this](Count count, const std::string& upstream,
                            std::string_view outcome = {}) {
    double sum = 0;
    for (const auto& family : families_->counters[static_cast<std::size_t>(count)]->Collect()) {
      for (const prometheus::ClientMetric& metric : family.metric) {
        if (label_of(metric, "upstream") == upstream &&
            (outcome.empty() || label_of(metric, "outcome") == outcome))
          sum += metric.counter.value;
      }
    }
    return sum;
  };
  std::vector<std::string> rows;
  for (const std::string& name : families_->upstreams) {
    rows.push_back(fmt::format(
        R"({{"name": {}, "answers": {}, "flagged": {}, "corrected": {}, "errors": {}, "sick": {}}})",
        records::json_string(name), total(Count::kAnswers, name), total(Count::kFlags, name),
        total(Count::kRequests, name, "corrected") + total(Count::kRequests, name, "resumed"),
        total(Count::kUpstreamErrors, name),
        families_->sick.Add({{"upstream", name}}).Value() > 0));
  }
  return fmt::format("[{}]", fmt::join(rows, ", "));
}

}  // namespace cled::proxy

#pragma once

#include <array>
#include <cstddef>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "cled/channel.h"
#include "fleet/health.h"

namespace cled::serving {

enum class Count {
  kRequests,
  kAnswers,
  kFlags,
  kReruns,
  kRerunsSkipped,
  kUpstreamErrors,
  kGuardFailures,
  kRefused,
  kLostLines,
  kReloads,
};

// The replicas of each pool, by its name.
using FleetStatus = std::vector<std::pair<std::string, std::vector<Health::Status>>>;

// docs/operations.md lists them. Thread-safe.
class Metrics {
 public:
  static constexpr std::size_t kMaxModels = 64;
  using Labels = std::map<std::string, std::string>;

  Metrics();
  ~Metrics();

  // Clients choose the name, so it becomes a label only once an upstream has served it, and only
  // if it is plain and there is room. Any other is "other".
  std::string model_label(std::string_view model, bool served);

  // Starts their series at 0, since Prometheus misses a rise from nothing. `model` is a label.
  void prepare(const std::string& upstream, const std::string& model);
  // Forgets the series of all other replicas. An answer under way may have begun them anew.
  void keep_only(const FleetStatus& fleet);

  void add(Count count, const Labels& labels, double amount = 1);
  void add_connections(int change);
  void observe_hold(double seconds);
  void observe_score(const std::string& upstream, Channel channel, double score);

  [[nodiscard]] std::string as_prometheus(const FleetStatus& fleet);
  // The totals and the state of each replica, for the page.
  [[nodiscard]] std::string as_json(const FleetStatus& fleet) const;

 private:
  struct Families;
  std::unique_ptr<Families> families_;
};

}  // namespace cled::serving

#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace cled::proxy {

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
};

// docs/proxy.md lists them. Thread-safe.
class Metrics {
 public:
  static constexpr std::size_t kMaxModels = 64;
  using Labels = std::map<std::string, std::string>;

  explicit Metrics(const std::vector<std::string>& upstreams);
  ~Metrics();

  // Clients choose the name, so it becomes a label only once an upstream has served it, and only
  // if it is plain and there is room. Any other is "other".
  std::string model_label(std::string_view model, bool served);

  void add(Count count, const Labels& labels);
  void add_connections(int change);
  void set_sick(const std::string& upstream, bool sick);
  void observe_hold(double seconds);

  [[nodiscard]] std::string as_prometheus() const;
  // The totals of each upstream, for the page.
  [[nodiscard]] std::string as_json() const;

 private:
  struct Families;
  std::unique_ptr<Families> families_;
};

}  // namespace cled::proxy

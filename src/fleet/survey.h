#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "fleet/outliers.h"
#include "fleet/pool.h"
#include "probes/prober.h"

namespace cled::serving {

// What probes know of one replica.
struct Host {
  Host(Health::Status now, Prober asks) : status(std::move(now)), prober(std::move(asks)) {}

  [[nodiscard]] Replica& replica() const { return *status.replica; }
  [[nodiscard]] bool is_comparable() const {
    return replica().is_peer() && (!replica().down || is_returning);
  }
  [[nodiscard]] bool is_approved() const {
    return is_comparable() && !replica().sick && assessed == Assessment::Kind::kApproved;
  }

  Health::Status status;
  Prober prober;
  std::optional<Fingerprint> latest;
  std::optional<Fingerprint> approved;
  std::optional<Assessment::Kind> assessed;
  std::optional<int> restarts_when_approved = 0;  // Empty if it joined late.
  Prompts telling_prompts;                        // Those whose openings made it sick.
  bool has_listed = false;                        // Its models.
  bool has_tried = false;                         // To give a fingerprint.
  bool is_returning = false;
  bool refuses_probes = false;
  bool hangs = false;
  bool breaks = false;  // On its latest probe.
};

using Hosts = std::vector<std::shared_ptr<Host>>;

// Compares a pool's replicas, and tells its health what that shows. Checker decides when. Jobs may
// run side by side, throw nothing, and need the survey and their host to outlive them.
class Survey {
 public:
  // The references must outlive it.
  Survey(Dispatcher& dispatcher, Health& health, const PoolSettings& settings, const Hosts& hosts)
      : dispatcher_(dispatcher), health_(health), settings_(settings), hosts_(hosts) {}

  // Takes its fingerprint. What is then found against any replica is looked at twice.
  Job<> renew(Host& host);
  // One prompt, and renew() if its answer has moved.
  Job<> glance(Host& host, std::size_t turn);
  // Whether its fingerprint has moved, though within the limit.
  [[nodiscard]] bool has_drifted(const Host& host) const;

  // Compares the openings of answers. Unless it is `thorough`, it stops if the first agree.
  Job<> compare_openings(Prompts samples, bool thorough);
  Job<bool> openings_still_differ(Host& host);

  // As Prober's. Empty if it gives no answer.
  Job<std::optional<bool>> writes_badly(Host& host, int needed, const Health::Traffic& traffic);

  // Learns its models and its backend.
  Job<Reply> list_models(Host& host, Duration patience);
  // Whether it is known which model to ask for.
  Job<bool> introduce(Host& host);
  void choose_model(Host& host);

 private:
  template <typename Result>
  Job<std::optional<Result>> answer_to(Host& host, Job<Result> probe);
  [[nodiscard]] const Baseline* baseline() const {
    return settings_.baseline ? &*settings_.baseline : nullptr;
  }
  Job<Fingerprint> fingerprint_of(Host& host);
  Job<> take(Host& host);
  Job<> take(Hosts some);
  [[nodiscard]] bool has_moved(const Fingerprint& part, const Fingerprint& whole) const;
  std::map<Host*, Assessment> assess();
  void conclude(Host& host, const Assessment& assessment);
  Job<std::map<Host*, double>> outliers_on(std::string prompt, Hosts some);

  Dispatcher& dispatcher_;
  Health& health_;
  const PoolSettings& settings_;
  const Hosts& hosts_;
  Method method_ = Method::kLogprobs;
  double limit_ = settings_.tolerance;
};

}  // namespace cled::serving

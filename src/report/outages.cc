#include "report/outages.h"

#include <algorithm>
#include <cstdint>

namespace cled::report {

std::vector<Outage> find_outages(std::span<const Group> replicas) {
  // Among many replicas, chance gives some a few.
  constexpr std::uint64_t kLeastFailures = 5;
  constexpr double kTimesThePeers = 4;
  std::vector<Outage> all;
  all.reserve(replicas.size());
  for (const Group& one : replicas)
    all.push_back({one.name, {one.count.total + one.failed_requests, one.failed_requests}, {}});
  std::ranges::stable_sort(all, {}, [](const Outage& one) { return one.requests.share(); });

  std::vector<Outage> found;
  Count peers;
  for (const Outage& one : all) {
    if (one.requests.flagged >= kLeastFailures &&
        one.requests.interval().first > kTimesThePeers * peers.interval().second) {
      found.push_back({one.replica, one.requests, peers});
    } else {
      peers = {peers.total + one.requests.total, peers.flagged + one.requests.flagged};
    }
  }
  std::ranges::reverse(found);
  return found;
}

}  // namespace cled::report

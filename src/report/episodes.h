#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "report/prompts.h"
#include "report/summary.h"
#include "report/timeline.h"

namespace cled::report {

// The number that stands for all the names past a limit, which are never accused.
inline constexpr std::uint16_t kTooMany = 1;
inline constexpr std::uint16_t kUnnamed = 0;

// Which replicas have served each model.
using Fleet = std::map<std::uint16_t, std::set<std::uint16_t>>;

// A stretch of the timeline in which something stood out: a finding, in numbers.
struct Episode {
  Finding::Sign sign = Finding::Sign::kFlags;
  std::set<std::uint16_t> models{};
  std::optional<std::uint16_t> replica{};  // Without one, it is of a whole model.
  std::int64_t first = 0;                  // Positions.
  std::optional<std::int64_t> last{};      // If it ended within the log.

  // The test's view of it: the answers that count against it, and their shares.
  float least_score = 0;
  double usual_share = 0;
  double raised_share = 0;

  Entry began{};
  Entry ended{};
  Count before{};
  Count during{};
  Count peers{};
  std::map<std::uint16_t, std::uint64_t> kinds{};

  [[nodiscard]] bool concerns(const Entry& entry) const {
    return replica.value_or(entry.replica) == entry.replica && models.contains(entry.model);
  }
  [[nodiscard]] bool covers(const Entry& entry, std::int64_t position) const {
    return position >= first && position <= last.value_or(position) && concerns(entry);
  }
};

// Replicas that are worse than their peers; then, among the other answers, models that became
// worse, and models that are far above the budget.
std::vector<Episode> find_episodes(const Timeline& timeline, const Fleet& fleet,
                                   const FrequentPrompts& prompts, double budget);

}  // namespace cled::report

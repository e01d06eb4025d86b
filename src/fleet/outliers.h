#pragma once

#include <optional>
#include <string>
#include <vector>

#include "probes/fingerprint.h"

// Tells damage from an upgrade, as far as that can be done.
namespace cled::serving {

// A replica of a running pool.
struct Probed {
  const Fingerprint* print;
  const Fingerprint* approved = nullptr;  // When it last agreed with the pool.
  bool restarted = false;                 // Since then; or it joined the pool late.
  bool has_bad_answers = false;
};

struct Assessment {
  enum class Kind {
    kApproved,
    kExcused,    // It differs, but has not changed, or seems to have been upgraded.
    kUndecided,  // It differs, and nothing says who is right.
    kOutlier,
  };

  Kind kind = Kind::kApproved;
  std::optional<double> distance;  // Empty if it is broken.
  std::string why{};
};

struct Assessments {
  double limit;
  std::vector<Assessment> each;
};

// `is_whole_pool` is false while some of the pool's replicas cannot be asked.
Assessments find_outliers(const std::vector<Probed>& replicas, const Baseline* baseline,
                          double tolerance, bool is_whole_pool);

}  // namespace cled::serving

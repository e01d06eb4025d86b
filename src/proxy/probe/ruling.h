#pragma once

#include <string>
#include <vector>

#include "proxy/probe/fingerprint.h"

namespace cled::proxy {

// A replica of a running pool.
struct Defendant {
  const Fingerprint* print;
  const Fingerprint* approved = nullptr;  // When it was last in good standing.
  bool restarted = false;                 // Since then; or it joined the pool late.
  bool suspect = false;                   // By its answers.
};

struct Ruling {
  enum class Kind {
    kApproved,
    kExcused,    // It differs, but has not changed, or seems to have been upgraded.
    kUndecided,  // It differs, and nothing says who is right.
    kAccused,
  };

  Kind kind = Kind::kApproved;
  double distance = 0;
  std::string why{};
};

struct Rulings {
  Method method;
  double limit;
  std::vector<Ruling> each;
};

// Tells damage from an upgrade, as far as that can be done. `is_whole_pool` is false while some
// of the pool's replicas cannot be asked.
Rulings rule_on(const std::vector<Defendant>& defendants, const Baseline* baseline,
                double tolerance, bool is_whole_pool);

}  // namespace cled::proxy

#pragma once

#include <cstddef>
#include <string_view>

#include "cled/detector.h"
#include "proxy/settings.h"

namespace cled::serving {

// Which budget holds for a request.
class Budgets {
 public:
  // `settings` must outlive it. Throws Error for budgets that the detector cannot keep.
  Budgets(const Settings& settings, const Detector& detector);

  // `asked` is the value of X-Cled-Budget, or empty. Throws Error if it is not a share.
  [[nodiscard]] Sensitivity of_request(std::string_view model, std::string_view asked) const;

  // One flag re-runs all the choices, so they share the budget.
  [[nodiscard]] Sensitivity of_each_choice(const Sensitivity& request, std::size_t choices) const;

  // The share of healthy answers that is expected to be flagged.
  [[nodiscard]] double share_of(const Sensitivity& sensitivity) const;

  // Text that this budget would flag is held back for a moment.
  [[nodiscard]] Budget doubt() const;

 private:
  const Settings& settings_;
  Budget finest_;
  Budget usual_;
};

}  // namespace cled::serving

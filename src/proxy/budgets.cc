#include "proxy/budgets.h"

#include <algorithm>

#include "base/percent.h"
#include "base/place.h"

namespace cled::serving {

Budgets::Budgets(const Settings& settings, const Detector& detector)
    : settings_(settings), finest_(detector.finest_budget()), usual_(detector.default_budget()) {
  static_cast<void>(detector.threshold(settings.sensitivity));
  for (const auto& entry : settings.model_budgets)
    at_place("the model " + entry.first, [&] { return detector.threshold(entry.second); });
  if (settings.min_budget.share > settings.max_budget.share)
    throw Error("the smallest budget that a request may choose is above the largest; swap them");
}

Sensitivity Budgets::of_request(std::string_view model, std::string_view asked) const {
  if (!asked.empty()) {
    const double share = std::clamp(parse_share(asked, "X-Cled-Budget"), settings_.min_budget.share,
                                    settings_.max_budget.share);
    return Budget{std::max(share, finest_.share)};
  }
  const auto found = settings_.model_budgets.find(model);
  return found != settings_.model_budgets.end() ? found->second : settings_.sensitivity;
}

Sensitivity Budgets::of_each_choice(const Sensitivity& request, std::size_t choices) const {
  if (std::holds_alternative<Threshold>(request)) return request;
  return Budget{std::max(finest_.share, share_of(request) / static_cast<double>(choices))};
}

Budget Budgets::doubt() const { return {std::max(0.2, finest_.share)}; }

double Budgets::share_of(const Sensitivity& sensitivity) const {
  const auto* budget = std::get_if<Budget>(&sensitivity);
  return (budget != nullptr ? *budget : usual_).share;
}

}  // namespace cled::serving

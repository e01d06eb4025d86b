#include "cled/features.h"
#include "features/scanner.h"
#include "features/table.h"

namespace cled {

std::vector<FeatureValue> extract_features(std::string_view text, FeatureSet set,
                                           std::string_view prompt, const Ending& ending) {
  std::vector<FeatureValue> named;
  const features::Values values = features::extract(text);
  for (std::size_t i = 0; i < values.size(); ++i)
    named.push_back({features::kFeatures[i].name, values[i]});
  if (set == FeatureSet::kPaper) return named;

  struct Deaf final : features::WindowListener {
    void on_window(const features::Window& /*window*/) override {}
  } listener;
  features::Scanner scanner(prompt);
  scanner.feed(text, listener);
  const features::Signals& signals = scanner.finish(ending, listener).signals;
  for (std::size_t i = 0; i < signals.size(); ++i)
    named.push_back({features::signal_names()[i], signals[i]});
  return named;
}

}  // namespace cled

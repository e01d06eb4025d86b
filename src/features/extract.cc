#include "cled/features.h"
#include "features/channel_scanner.h"
#include "features/paper/features.h"

namespace cled {

std::vector<FeatureValue> extract_features(std::string_view text, FeatureSet set,
                                           std::string_view prompt, const Ending& ending,
                                           Channel channel) {
  std::vector<FeatureValue> named;
  const features::paper::Values values = features::paper::extract(text);
  for (std::size_t i = 0; i < values.size(); ++i)
    named.push_back({features::paper::kFeatures[i].name, values[i]});
  if (set == FeatureSet::kPaper) return named;

  struct Deaf final : features::WindowListener {
    void on_window(const features::Window& /*window*/) override {}
  } listener;
  // Content that is JSON stays as it stands, so that each name keeps the values that it had.
  features::ChannelScanner scanner({prompt, channel}, channel == Channel::kArguments);
  scanner.feed(text, listener);
  const features::Signals& signals = scanner.finish(ending, listener).signals;
  for (const features::Signal& signal : features::all_signals())
    named.push_back({signal.name, signals.slots[signal.slot]});
  return named;
}

}  // namespace cled

#include "training/recalibration.h"

#include <algorithm>
#include <string>
#include <utility>

#include "logs/stream.h"
#include "training/calibration.h"
#include "training/scores.h"

namespace cled::training {
namespace {

struct Traffic {
  ChannelScores trusted;
  ChannelScores doubted;
};

Traffic read_traffic(const Detector& detector, const logs::Source& source, bool all_healthy,
                     const Progress& progress) {
  Traffic all;
  std::size_t done = 0;
  logs::stream<Traffic>(
      source,
      [&](const records::Record& record, Traffic& some) {
        if (!has_own_label(record)) return;
        ChannelScores one;
        const float score =
            one.add(detector.model().scorer, is_corrupted(record, Unlabelled::kHealthy),
                    record.text, record.prompt, record.ending, record.channel, Contexts::kAlsoLess);
        const bool doubted =
            !all_healthy && !record.corrupted() && score >= detector.threshold({}, record.channel);
        (doubted ? some.doubted : some.trusted).append(one);
      },
      [&](const Traffic& some) {
        all.trusted.append(some.trusted);
        all.doubted.append(some.doubted);
        done += some.trusted.texts() + some.doubted.texts();
        progress("scoring texts", done, 0);
      },
      [](const std::string& message) { throw Error(message); });
  return all;
}

// Lowers each threshold to the higher of the other two.
void hold_down(detail::Calibration& calibration, const detail::Calibration& earlier,
               const detail::Calibration& trusted) {
  for (detail::Quantile& quantile : calibration.quantiles) {
    const float limit = std::max(earlier.score_at(quantile.per_million).value_or(1),
                                 trusted.score_at(quantile.per_million).value_or(0));
    quantile.score = std::min(quantile.score, limit);
  }
  // The trusted texts may support fewer budgets, and a finer one must not be the bolder.
  for (std::size_t i = calibration.quantiles.size() - 1; i-- > 0;)
    calibration.quantiles[i].score =
        std::max(calibration.quantiles[i].score, calibration.quantiles[i + 1].score);
  calibration.strict = std::min(calibration.strict, std::max(earlier.strict, trusted.strict));
}

}  // namespace

Recalibrated recalibrate(const Detector& detector, const logs::Source& source, bool all_healthy,
                         const Progress& progress) {
  const detail::DetectorModel& earlier = detector.model();
  const Traffic traffic = read_traffic(detector, source, all_healthy, progress);
  ChannelScores all = traffic.trusted;
  all.append(traffic.doubted);
  const auto certain_in = [&](const Scores& scores) -> std::size_t {
    return detail::knows_channels(earlier.scorer)
               ? std::ranges::count(scores.healthy, detail::kCertain)
               : 0;
  };
  Recalibrated result{calibrated(earlier.scorer, all, &earlier), all.pooled().corrupted.size(),
                      certain_in(all.pooled())};
  const Scores doubted = traffic.doubted.pooled();
  if (doubted.healthy.size() == certain_in(doubted)) return result;

  const Scores trusted = traffic.trusted.pooled();
  const auto without = trusted.healthy.size() == certain_in(trusted)
                           ? std::make_shared<const detail::DetectorModel>(earlier)
                           : calibrated(earlier.scorer, traffic.trusted, &earlier);
  detail::DetectorModel held = *result.model;
  hold_down(held.calibration, earlier.calibration, without->calibration);
  for (auto& [channel, calibration] : held.of_other_channels)
    hold_down(calibration, earlier.calibration_of(channel), without->calibration_of(channel));
  const Detector unheld(
      std::exchange(result.model, std::make_shared<const detail::DetectorModel>(std::move(held))));
  for (const Channel channel : kChannels) {
    if (Detector(result.model).threshold({}, channel) < unheld.threshold({}, channel))
      result.doubted = doubted.healthy.size() - certain_in(doubted);
  }
  return result;
}

}  // namespace cled::training

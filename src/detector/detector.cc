#include "cled/detector.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/percent.h"
#include "detector/builtin.h"
#include "detector/file.h"
#include "detector/ignored.h"
#include "detector/model.h"
#include "detector/reasons.h"
#include "detector/watch.h"
#include "features/paper/features.h"

namespace cled {
namespace {

Report watch_whole(const detail::Windowed& model, detail::Levels levels, detail::Ignored ignored,
                   std::string_view text, std::string_view prompt, const Ending& ending,
                   Channel channel) {
  detail::Watch watch(model, levels, ignored, prompt, channel);
  watch.feed(text);
  watch.finish(ending);
  return std::move(watch.report);
}

}  // namespace

float detail::score(const Scorer& scorer, std::string_view text, std::string_view prompt,
                    const Ending& ending, Channel channel) {
  if (const auto* windowed = std::get_if<Windowed>(&scorer))
    return watch_whole(*windowed, {}, Ignored(), text, prompt, ending, channel).score;
  const auto& whole = std::get<WholeText>(scorer);
  const features::paper::Values values = features::paper::extract(text);
  features::paper::Values row;
  for (std::size_t i = 0; i < whole.features.size(); ++i) row[i] = values[whole.features[i]];
  return whole.forest.predict({row.data(), whole.features.size()});
}

bool detail::knows_channels(const Scorer& scorer) {
  const auto* windowed = std::get_if<Windowed>(&scorer);
  return windowed != nullptr && !windowed->is_of_format_2();
}

Detector::Detector(std::shared_ptr<const detail::DetectorModel> model) : model_(std::move(model)) {}

Detector Detector::builtin(std::string_view name) {
  auto model = detail::builtin_model(name);
  if (!model) {
    throw Error(fmt::format("no built-in detector is called \"{}\"; use default or paper", name));
  }
  return Detector(std::move(model));
}

Detector Detector::load(const std::filesystem::path& file) {
  return Detector(std::make_shared<detail::DetectorModel>(detail::read_detector(file)));
}

Detector Detector::ignoring(std::string_view kind) const {
  Detector copy = *this;
  copy.ignored_ = detail::Ignored(ignored_).with(kind).bits();
  return copy;
}

bool Detector::ignores(std::string_view kind) const { return detail::Ignored(ignored_).has(kind); }

Report Detector::check(std::string_view text, const CheckOptions& options,
                       const Ending& ending) const {
  const detail::Levels levels =
      model_->levels(threshold(options.sensitivity, options.channel), options.channel);
  if (const auto* windowed = std::get_if<detail::Windowed>(&model_->scorer))
    return watch_whole(*windowed, levels, detail::Ignored(ignored_), text, options.prompt, ending,
                       options.channel);
  const float score = detail::score(model_->scorer, text, {}, {});
  if (score < levels.flagged) return {Verdict::kClean, score, {}};
  std::vector<Reason> reasons = detail::find_reasons(text);
  std::erase_if(reasons, [this](const Reason& reason) { return ignores(reason.kind); });
  if (reasons.empty()) return {};
  return {Verdict::kCorrupted, score, std::move(reasons), score > levels.strict, text.size()};
}

float Detector::threshold(const Sensitivity& sensitivity, Channel channel) const {
  if (const auto* fixed = std::get_if<Threshold>(&sensitivity)) {
    if (!(fixed->score >= 0 && fixed->score <= 1)) {
      throw Error(fmt::format("the threshold is {}, but scores lie between 0 and 1", fixed->score));
    }
    return static_cast<float>(fixed->score);
  }

  const auto* chosen = std::get_if<Budget>(&sensitivity);
  const double share = (chosen != nullptr ? *chosen : default_budget()).share;
  if (!(share > 0 && share <= 1)) {
    throw Error(
        fmt::format("the budget is {}, but must be above 0% and at most 100%", percent(share)));
  }
  // The small addition undoes the rounding of decimal fractions.
  const auto per_million = static_cast<std::uint32_t>(share * detail::kMillion + 1e-3);
  const std::optional<float> score = model_->calibration_of(channel).score_at(per_million);
  if (!score) {
    throw Error(fmt::format(
        "a budget of {} is finer than this detector supports: its {} healthy texts allow {} or "
        "more; raise the budget, or run `cled calibrate` on more healthy texts",
        percent(share), model_->calibration.healthy_texts, percent(finest_budget().share)));
  }
  // Healthy texts may tie at the quantile, so only what lies above it is flagged.
  return std::nextafter(*score, 2.0F);
}

Budget Detector::finest_budget() const {
  return {static_cast<double>(model_->calibration.quantiles.front().per_million) /
          detail::kMillion};
}

Budget Detector::default_budget() const { return {std::max(0.005, finest_budget().share)}; }

}  // namespace cled

#include <fmt/core.h>

#include <algorithm>

#include "base/files.h"
#include "base/percent.h"
#include "cli/common/console.h"
#include "cli/guard/commands.h"
#include "cli/guard/options.h"
#include "cli/guard/reporting.h"
#include "detector/file.h"
#include "training/calibration.h"

namespace cled::cli {
namespace {

struct CalibrateArguments {
  logs::Source source;
  std::string detector;
  std::string out;
};

// Unread traffic may hold broken answers, and a few of those lift every threshold over the faults.
void warn_about_suspects(const Detector& original, const training::ChannelScores& scores,
                         std::size_t left_out) {
  constexpr double kTimesTheBudget = 5;
  const std::vector<float> healthy = scores.pooled().healthy;
  std::ptrdiff_t flagged = -static_cast<std::ptrdiff_t>(left_out);
  for (const Channel channel : kChannels) {
    flagged += std::ranges::count_if(
        scores[channel].healthy,
        [threshold = original.threshold({}, channel)](float score) { return score >= threshold; });
  }
  const double expected = original.default_budget().share * static_cast<double>(healthy.size());
  if (static_cast<double>(flagged) <= kTimesTheBudget * std::max(expected, 1.0)) return;
  print_warning(fmt::format(
      "the old thresholds flag {} of these {} texts, and the new ones let such texts pass. See "
      "them with `cled check`; if some are broken, remove those and calibrate again",
      flagged, healthy.size()));
}

int run(const CalibrateArguments& options) {
  static_cast<void>(AtomicFile(options.out));  // A bad path should fail before the long part.
  const auto original = open_detector(options.detector);
  const training::ChannelScores scores =
      training::read_scores(options.source, original->scorer, training::Unlabelled::kHealthy,
                            training::Contexts::kAlsoLess, progress_display());
  const auto [model, left_out] = training::calibrated(original->scorer, scores, original.get());
  write_file(options.out, detail::serialize_detector(*model));

  const Detector detector(model);
  std::string report = fmt::format(
      "Wrote {}: calibrated on {} healthy texts; skipped {} labelled corrupted.\n",
      printable(options.out), model->calibration.healthy_texts, scores.pooled().corrupted.size());
  if (left_out > 0) {
    report += fmt::format(
        "Left out {} that are certainly broken, such as loops and blanks; `cled check --threshold "
        "1` shows them.\n",
        left_out);
  }
  const bool by_channel = !model->of_other_channels.empty();
  report += by_channel ? "\n  budget  threshold  for reasoning  for arguments\n"
                       : "\n  budget  threshold\n";
  const auto add_row = [&](Budget budget) {
    report += fmt::format("  {:<7} {:.3f}", percent(budget.share), detector.threshold(budget));
    if (by_channel) {
      report += fmt::format("      {:.3f}          {:.3f}",
                            detector.threshold(budget, Channel::kReasoning),
                            detector.threshold(budget, Channel::kArguments));
    }
    report += '\n';
  };
  add_row(detector.finest_budget());
  for (const double share : training::kRecomputationRates) {
    if (share > detector.finest_budget().share) add_row({share});
  }
  print(report);
  warn_about_budgets(detector);
  warn_about_suspects(Detector(original), scores, left_out);
  return 0;
}

}  // namespace

Action define_calibrate(CLI::App& command) {
  command.description("Fit a detector's thresholds to your own healthy texts");
  command.footer(
      R"(Texts with no label count as healthy. Use ones that the detector was not trained on.

Examples:
  cled calibrate last-week.jsonl --out mine.cled
  cled calibrate --lines healthy.txt --detector paper --out mine.cled)");
  auto options = std::make_shared<CalibrateArguments>();
  add_source_options(command, options->source);
  command.add_option("--out", options->out, "The detector file to write")
      ->required()
      ->option_text("FILE");
  add_detector_option(command, options->detector);
  return [options] { return run(*options); };
}

}  // namespace cled::cli

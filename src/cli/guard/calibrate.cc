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
  records::Source source;
  std::string detector;
  std::string out;
};

// Unread traffic may hold broken answers, and a few of those lift every threshold over the faults.
void warn_about_suspects(const Detector& original, const std::vector<float>& healthy) {
  constexpr double kTimesTheBudget = 5;
  const auto flagged = std::ranges::count_if(
      healthy, [threshold = original.threshold()](float score) { return score >= threshold; });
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
  const training::Scores scores =
      training::read_scores(options.source, original->scorer, training::Unlabelled::kHealthy,
                            training::Contexts::kAlsoLess, progress_display());
  const auto model = training::recalibrated(*original, scores);
  write_file(options.out, detail::serialize_detector(*model));

  const Detector detector(model);
  std::string report = fmt::format(
      "Wrote {}: calibrated on {} healthy texts; skipped {} labelled corrupted.\n\n  budget  "
      "threshold\n",
      printable(options.out), scores.healthy.size(), scores.corrupted.size());
  const auto add_row = [&](Budget budget) {
    report += fmt::format("  {:<7} {:.3f}\n", percent(budget.share), detector.threshold(budget));
  };
  add_row(detector.finest_budget());
  for (const double share : training::kRecomputationRates) {
    if (share > detector.finest_budget().share) add_row({share});
  }
  print(report);
  warn_about_budgets(detector);
  warn_about_suspects(Detector(original), scores.healthy);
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

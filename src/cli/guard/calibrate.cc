#include <fmt/core.h>

#include "base/files.h"
#include "base/percent.h"
#include "cli/common/console.h"
#include "cli/guard/commands.h"
#include "cli/guard/options.h"
#include "detector/file.h"
#include "training/calibration.h"
#include "training/evaluation.h"
#include "training/warnings.h"

namespace cled::cli {
namespace {

struct CalibrateArguments {
  logs::Source source;
  std::string detector;
  std::string out;
};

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
  for (const std::string& warning :
       training::warnings_of_calibration(detector, Detector(original), scores, left_out))
    print_warning(warning);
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

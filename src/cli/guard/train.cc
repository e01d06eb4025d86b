#include "training/train.h"
#include "training/warnings.h"

#include <fmt/core.h>

#include "base/files.h"
#include "base/percent.h"
#include "cli/common/console.h"
#include "cli/guard/commands.h"
#include "cli/guard/options.h"
#include "cli/guard/reporting.h"
#include "detector/file.h"

namespace cled::cli {
namespace {

struct TrainArguments {
  logs::Source source;
  std::string out;
  std::vector<std::string> held_out;
  FeatureSet set{};
  training::TrainOptions training;
  bool json = false;
};

std::string describe(const forest::Settings& settings) {
  return fmt::format(
      "{} trees, depth {}, {} features a split, {}, at least {} samples a leaf and {} a split",
      settings.trees, settings.max_depth,
      settings.features_per_split == 0 ? "sqrt" : std::to_string(settings.features_per_split),
      settings.impurity == forest::Impurity::kGini ? "Gini" : "entropy", settings.min_samples_leaf,
      settings.min_samples_split);
}

std::string describe(const training::WindowSettings& settings) {
  return fmt::format("{} boosted trees for each window and {} for the end, of depth {}",
                     settings.running_trees, settings.closing_trees, settings.depth);
}

int run(TrainArguments options) {
  if (!options.held_out.empty()) {
    options.training.held_out = options.source;
    options.training.held_out->files = options.held_out;
    for (const std::string& file : options.held_out) static_cast<void>(open_file(file, "rb"));
  }
  static_cast<void>(AtomicFile(options.out));  // A bad path should fail before the long part.
  const Progress progress = progress_display();
  const training::Trained trained = training::train(
      training::read_dataset(options.source, options.set, progress), options.training, progress);
  write_file(options.out, detail::serialize_detector(*trained.model));

  const Detector detector(trained.model);
  if (options.json) {
    print(fmt::format(R"({{"trained_on": {}, "dropped": {}, "finest_budget": {}, {}}})"
                      "\n",
                      trained.trained_on, trained.dropped, detector.finest_budget().share,
                      evaluation_json_members(trained.held_out)));
  } else {
    print(fmt::format(
        "Wrote {}: {}.\nTrained on {} texts; dropped {} that would straddle the split.\n\n"
        "Held out, with a budget of {}: {}",
        printable(options.out),
        std::visit([](const auto& settings) { return describe(settings); }, trained.settings),
        trained.trained_on, trained.dropped, percent(detector.default_budget().share),
        evaluation_table(trained.held_out)));
  }
  for (const std::string& warning : training::warnings_of_budgets(detector)) print_warning(warning);
  return 0;
}

}  // namespace

Action define_train(CLI::App& command) {
  command.description("Train a detector on labelled records, and test it on a held-out fifth");
  command.footer(
      R"(Records need "label": 1 (corrupted) or 0 (healthy). No "group" or "input_id" straddles the split.

Examples:
  cled train labelled.jsonl --out mine.cled
  cled train labelled.jsonl --out mine.cled --set paper --tune --seed 7)");
  auto options = std::make_shared<TrainArguments>();
  add_source_options(command, options->source);
  command.add_option("--out", options->out, "The detector file to write")
      ->required()
      ->option_text("FILE");
  add_feature_set_option(command, options->set);
  command
      .add_option("--held-out", options->held_out,
                  "Learn from all the records; calibrate and test on these")
      ->option_text("FILE...");
  command
      .add_option("--seed", options->training.seed, "Seeds the split and the trees (default: 0)")
      ->transform(whole_number(0))
      ->option_text("N");
  command.add_flag("--tune", options->training.tune,
                   "Choose the trees' settings by cross-validated recall");
  command.add_flag("--json", options->json, "Print the held-out figures as JSON");
  return [options] { return run(*options); };
}

}  // namespace cled::cli

#include "cli/common/console.h"
#include "cli/guard/commands.h"
#include "cli/guard/options.h"
#include "cli/guard/reporting.h"

namespace cled::cli {
namespace {

struct EvalArguments {
  logs::Source source;
  std::string detector;
  Sensitivity sensitivity;
  bool json = false;
};

int run(const EvalArguments& options) {
  const auto model = open_detector(options.detector);
  const Detector detector(model);
  static_cast<void>(detector.threshold(options.sensitivity));  // Refuse before the long part.
  const training::Evaluation evaluation = training::evaluate(
      training::read_scores(options.source, model->scorer, training::Unlabelled::kRefuse,
                            training::Contexts::kAsGiven, progress_display()),
      detector, options.sensitivity);
  print(options.json ? '{' + evaluation_json_members(evaluation) + "}\n"
                     : evaluation_table(evaluation));
  return 0;
}

}  // namespace

Action define_eval(CLI::App& command) {
  command.description("Measure a detector on labelled records");
  command.footer(R"(Examples:
  cled eval labelled.jsonl
  cled eval labelled.jsonl --detector mine.cled --threshold 0.5 --json)");
  auto options = std::make_shared<EvalArguments>();
  add_source_options(command, options->source);
  add_detector_option(command, options->detector);
  add_sensitivity_options(command, options->sensitivity);
  command.add_flag("--json", options->json, "Print the figures as JSON");
  return [options] { return run(*options); };
}

}  // namespace cled::cli

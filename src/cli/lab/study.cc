#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "cli/common/console.h"
#include "cli/lab/commands.h"
#include "cli/lab/options.h"
#include "lab/report/report.h"
#include "lab/study/findings.h"

namespace cled::cli {
namespace {

namespace study = lab::study;

constexpr std::size_t kMaxTrials = 10'000;

struct StudyArguments {
  lab::Settings settings;
  lab::InputSource source;
  study::Design design;
  std::string out;
  bool estimate = false;
};

int run(const StudyArguments& options) {
  const std::filesystem::path out = options.out;
  lab::report::prepare(out);
  const Progress progress = progress_display();
  const lab::Subject subject(options.settings, progress, print_warning);
  const study::Experiments experiments(subject, options.source, options.design,
                                       out / study::kCampaignsFolder);
  if (const std::size_t texts = experiments.design().texts;
      options.design.relevant > 0 && texts < options.design.texts) {
    print_warning(fmt::format(
        "there are only {0} inputs, so the data set has at most {0} texts of each class", texts));
  }
  const double seconds = experiments.seconds_per_generation();
  print(fmt::format(
      "A generation takes {:.0f} ms, so the experiments that are left will take about {}.\n",
      seconds * 1e3, duration_text(seconds * experiments.work_left())));
  if (options.estimate) return 0;

  const study::Json findings = study::run_study(subject, experiments, seconds, out, progress);
  lab::report::write(findings, out);
  const auto show = [&](const char* label, const char* file) {
    print(fmt::format("{:<10}{}\n", label, printable((out / file).string())));
  };
  show("Report:", lab::report::kPageFile);
  show("Numbers:", lab::report::kNumbersFile);
  if (findings.contains("dataset")) show("Data set:", study::kDatasetFile);
  if (findings.contains("detection")) {
    show("Detector:", study::kDetectorFile);
    if (exists(out / study::kWindowDetectorFile)) show("Windows:", study::kWindowDetectorFile);
  } else if (options.design.relevant > 0) {
    print_warning(
        "the data set is too small for a detector; give more inputs, or raise --texts and "
        "--relevant");
  }
  return 0;
}

void add_size_options(CLI::App& command, study::Design& design) {
  command.option_defaults()->group("Size");
  add_count(command, "--trials", design.trials,
            "Faults for each sign and exponent bit (default: 24; the paper has 1000)", 1,
            kMaxTrials);
  add_count(command, "--probe", design.probe, "Run those on the first N inputs (default: 4)", 1,
            lab::kMaxInputs);
  add_count(command, "--relevant", design.relevant,
            "Relevant faults behind the data set; 0 leaves the detector out (default: 100)", 0,
            kMaxTrials);
  add_count(command, "--relevance-inputs", design.relevance_inputs,
            "Judge whether a fault is relevant on N inputs (default: 1)", 1, lab::kMaxInputs);
  add_ranges(command, "--bits", design.sought.bits,
             "Seek relevant faults only in these bits, like 20-31", 31);
  add_count(command, "--texts", design.texts, "Texts of each class in the data set (default: 1000)",
            1, lab::kMaxInputs);
  command.option_defaults()->group("Options");
}

}  // namespace

Action define_study(CLI::App& command) {
  command.description(
      "Run all the paper's experiments on a model, and write a report and a detector");
  command.footer(
      R"(Every input needs a reference. Run the same command again to resume, or with more --trials to go further.
The options under Faults choose those of the detectors' data set; the report covers every site and format.

Examples:
  cled-lab study --model google-t5/t5-small --inputs news.jsonl --prefix 'summarize: ' --out study
  cled-lab study ... --metric bleu --trials 1000 --texts 10000 --out study --estimate)");
  auto options = std::make_shared<StudyArguments>();
  add_prompt_options(command, options->settings, options->source);
  command.add_option("--out", options->out, "The study's folder")->required()->option_text("DIR");
  command.add_flag("--estimate", options->estimate, "Only say how long it will take");
  add_choice(command, "--metric", options->design.metric, study::kMetricNames,
             "How outputs are scored (default: rouge1)");
  add_real(command, "--fault-rate", options->design.fault_rate,
           "The share of served generations that a fault strikes (default: 0.01)", 0.001, 1);
  add_size_options(command, options->design);
  add_search_options(command, options->settings);
  add_kind_options(command, options->settings, options->design.sought);
  return [options] { return run(*options); };
}

}  // namespace cled::cli

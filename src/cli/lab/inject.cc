#include <fmt/core.h>

#include "cli/common/console.h"
#include "cli/lab/commands.h"
#include "cli/lab/options.h"
#include "lab/campaign/campaign.h"

namespace cled::cli {
namespace {

struct InjectArguments {
  lab::Settings settings;
  lab::InputSource source;
  lab::Selection selection;
  lab::Schedule schedule;
  std::string out;
};

// Job arrays count from 0 or from 1, so N/N is taken for 0/N.
void set_shard(lab::Schedule& schedule, const std::string& text) {
  const std::size_t slash = text.find('/');
  std::string index = text.substr(0, slash);
  std::string count = slash == std::string::npos ? "" : text.substr(slash + 1);
  if (!whole_number(1, lab::kMaxFaults)(count).empty() ||
      !whole_number(0, std::stoul(count))(index).empty()) {
    throw CLI::ValidationError(
        "--shard", fmt::format("\"{}\" is not I/N, with I from 0 to N-1 or from 1 to N", text));
  }
  schedule.shards = std::stoul(count);
  schedule.shard = std::stoul(index) % schedule.shards;
}

int run(const InjectArguments& options) {
  const Progress progress = progress_display();
  const lab::Subject subject(options.settings, progress, print_warning);
  print_summary(
      lab::run_campaign(subject, options.source, lab::random_faults(subject, options.selection),
                        options.schedule, options.out, progress),
      options.out);
  return 0;
}

}  // namespace

Action define_inject(CLI::App& command) {
  command.description("Run a campaign of random faults, and write records that `cled train` reads");
  command.footer(R"(Run the same command again to resume, or with a higher goal to go further.

Examples:
  cled-lab inject --model google-t5/t5-small --inputs news.jsonl --prefix 'summarize: ' --relevant 100 --out run
  cled-lab inject ... --faults 500 --bits 26-30 --direction 0to1 --roles W_V,W_O --side decoder --out run
  cled-lab inject ... --faults 500 --site activations --bits 30 --out run
  cled-lab inject ... --faults 500 --fault-format q8_0 --part scale --out run
  cled-lab inject ... --faults 20 --bit-error-rate 1e-4 --fault-format int8 --out run
  cled-lab inject ... --faults 50 --site deployment --kinds lost-blocks,drop-top --out run
  cled train run/records.jsonl --out mine.cled)");
  auto options = std::make_shared<InjectArguments>();
  lab::Schedule& schedule = options->schedule;
  add_prompt_options(command, options->settings, options->source);
  command.add_option("--out", options->out, "The campaign's folder")
      ->required()
      ->option_text("DIR");
  auto* faults =
      add_count(command, "--faults", schedule.faults, "Try N faults", 0, lab::kMaxFaults);
  auto* relevant = add_count(command, "--relevant", schedule.relevant,
                             "Go on until N faults have changed an output", 1, lab::kMaxFaults)
                       ->excludes(faults);
  add_count(command, "--inputs-per-fault", schedule.inputs_per_fault,
            "Try each fault on the next N inputs only", 1, lab::kMaxInputs);
  command
      .add_option_function<std::string>(
          "--shard", [&schedule](const std::string& text) { set_shard(schedule, text); },
          "Run one of N parts, for `cled-lab merge`")
      ->option_text("I/N")
      ->excludes(relevant);
  command.add_flag("--replies", options->settings.replies,
                   "Also write replies.jsonl: each run as a chat request and its response, with "
                   "token ids and log-probabilities");
  add_search_options(command, options->settings);
  add_selection_options(command, options->settings, options->selection);
  command.callback([faults, relevant] {
    if (faults->empty() && relevant->empty()) throw CLI::RequiredError("--faults or --relevant");
  });
  return [options] { return run(*options); };
}

}  // namespace cled::cli

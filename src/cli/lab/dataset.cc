#include <fmt/core.h>

#include "cli/common/console.h"
#include "cli/lab/commands.h"
#include "cli/lab/options.h"
#include "lab/campaign/folder.h"
#include "lab/campaign/paper_layout.h"
#include "records/writer.h"

namespace cled::cli {
namespace {

struct DatasetArguments {
  std::string campaign;
  std::string out;
  std::size_t size = lab::kMaxInputs;
  std::size_t seed = 0;
  bool paper_layout = false;
};

[[noreturn]] void refuse_as_unchanged(const std::string& campaign) {
  throw Error(
      fmt::format("{}: no finished fault has changed an output; run more faults", campaign));
}

int write_layout(const DatasetArguments& options) {
  const lab::Results results(options.campaign);
  const lab::Summary summary = results.summary();
  if (summary.relevant == 0) refuse_as_unchanged(options.campaign);
  lab::write_paper_layout(results, options.out);
  print(fmt::format("Wrote {}_*.txt: {} inputs, healthy and under {} relevant faults.\n",
                    printable(options.out), summary.healthy, summary.relevant));
  return 0;
}

int run(const DatasetArguments& options) {
  const lab::Results results(options.campaign);
  lab::require_outside_campaign(options.out, options.campaign);
  records::LineWriter out(options.out);
  const std::size_t size = lab::draw_balanced(
      results, options.size, options.seed, [&](const lab::Entry& entry, const lab::Output& output) {
        out.write(lab::record_line(entry, output));
      });
  if (size == 0) refuse_as_unchanged(options.campaign);
  out.commit();
  if (!results.complete())
    print_warning("the campaign is not finished; this is from its finished faults");
  print(fmt::format("Wrote {0}: {1} healthy and {1} changed outputs.\n", printable(options.out),
                    size));
  return 0;
}

}  // namespace

Action define_dataset(CLI::App& command) {
  command.description("Draw the paper's balanced data set from a campaign");
  command.footer(
      "Examples:\n  cled-lab dataset run --out balanced.jsonl.gz\n  cled-lab dataset run "
      "--paper-layout --out data/cnn");
  auto options = std::make_shared<DatasetArguments>();
  command.add_option("campaign", options->campaign, "The campaign's folder")
      ->required()
      ->option_text("DIR");
  command.add_option("--out", options->out, "The records to write; *.gz is compressed")
      ->required()
      ->option_text("FILE");
  add_count(command, "--size", options->size,
            "At most N of each class (default: all of the smaller)", 1, lab::kMaxInputs);
  add_count(command, "--seed", options->seed, "Seeds the draw (default: 0)", 0, ~std::size_t{0});
  command
      .add_flag("--paper-layout", options->paper_layout,
                "Write all outputs as the paper's authors do, in four files that begin with --out")
      ->excludes("--size", "--seed");
  return [options] { return options->paper_layout ? write_layout(*options) : run(*options); };
}

}  // namespace cled::cli

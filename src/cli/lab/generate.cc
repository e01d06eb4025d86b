#include <fmt/core.h>

#include "base/place.h"
#include "cli/common/console.h"
#include "cli/lab/commands.h"
#include "cli/lab/options.h"
#include "lab/campaign/generation.h"
#include "records/json_document.h"

namespace cled::cli {
namespace {

struct GenerateArguments {
  lab::Settings settings;
  lab::InputSource source;
  std::optional<std::string> fault;
  lab::Injection injection;
};

std::string line_of(const lab::Generation& run) {
  const lab::Input& input = run.input;
  if (!run.output.reply.empty()) return lab::reply_line(input.id, run.output, run.fault);
  return fmt::format(
      "{{{}{}}}", lab::record_members(input.id, run.output, run.fault),
      input.reference ? R"(, "reference": )" + records::json_string(*input.reference) : "");
}

int run(const GenerateArguments& options) {
  if (!options.fault && options.source.fault_field.empty() &&
      options.injection != lab::Injection()) {
    throw Error(
        "--site, --fault-format, --part, --stuck-at and --onset describe a fault; add --fault or "
        "--fault-field");
  }
  const auto common = options.fault
                          ? std::optional(lab::parse_fault(*options.fault, options.injection))
                          : std::nullopt;
  const Progress progress = progress_display();
  const lab::Subject subject(options.settings, progress, print_warning);
  if (common) lab::make_patch(subject.deployment(), *common);  // No input is to blame if it fails.
  const auto fault_for = [&](const lab::Input& input) -> lab::FaultsToRun {
    if (!input.fault) return {common};
    return {
        at_place(input.place, [&] { return lab::parse_fault(*input.fault, options.injection); })};
  };
  lab::generate_each(subject, options.source, fault_for, [&](const lab::Generation& one) {
    print(line_of(one) + '\n');
    progress("generations", one.input.index + 1, 0);
  });
  return 0;
}

}  // namespace

Action define_generate(CLI::App& command) {
  command.description("Print a record for each input, from the healthy model or under one fault");
  command.footer(R"(Examples:
  cled-lab generate --model google-t5/t5-small --inputs examples/inputs.jsonl --prefix 'translate English to German: '
  cled-lab generate ... --fault encoder.block.2.layer.0.SelfAttention.v.weight:1000:30 | cled check --jsonl
  cled-lab generate ... --site cache --fault layers.3.cross_values:700:30 --onset 5
  cled-lab generate ... --fault '*:ber=1e-8:7'
  cled-lab generate ... --fault doubled-tokens:0.1)");
  auto options = std::make_shared<GenerateArguments>();
  add_prompt_options(command, options->settings, options->source);
  command.add_flag("--replies", options->settings.replies,
                   "Print each run as a chat request and its response, with token ids and "
                   "log-probabilities");
  add_search_options(command, options->settings);
  command
      .add_option("--fault", options->fault,
                  "The bit to flip: a row-major index, and a bit from 0 (lowest). Several bits are "
                  "BIT+BIT. Or bit errors, as PATTERN:ber=RATE:SEED, or a fault of deployment, as "
                  "KIND:SETTING")
      ->option_text("TENSOR:INDEX:BIT")
      ->group("Faults");
  command
      .add_option("--fault-field", options->source.fault_field,
                  "Where an input has a fault of its own")
      ->option_text("FIELD")
      ->group("Faults");
  add_injection_options(command, options->settings, options->injection);
  return [options] { return run(*options); };
}

}  // namespace cled::cli

#include <fmt/core.h>

#include "cli/common/console.h"
#include "cli/lab/commands.h"
#include "cli/lab/options.h"
#include "lab/campaign/generation.h"
#include "records/json_fields.h"

namespace cled::cli {
namespace {

struct GenerateArguments {
  lab::Settings settings;
  lab::InputSource source;
  std::optional<std::string> fault;
  lab::Manner manner;
};

int run(const GenerateArguments& options) {
  if (!options.fault && options.source.fault_field.empty() && options.manner != lab::Manner()) {
    throw Error("--fault-format and --onset describe a fault; add --fault or --fault-field");
  }
  const auto common = options.fault
                          ? std::optional(lab::parse_fault(*options.fault, options.manner))
                          : std::nullopt;
  const Progress progress = progress_display();
  const lab::Subject subject(options.settings, progress);
  std::size_t done = 0;
  lab::generate_each(
      subject, options.source, common, options.manner,
      [&](const lab::Input& input, const lab::Fault* fault, const lab::Output& output) {
        print(fmt::format(
            "{{{}{}}}\n", lab::record_members(input.id, output, fault),
            input.reference ? R"(, "reference": )" + records::json_string(*input.reference) : ""));
        progress("generations", ++done, 0);
      });
  return 0;
}

}  // namespace

Action define_generate(CLI::App& command) {
  command.description(
      "Print a record for each input, from the healthy model or with one bit flipped");
  command.footer(R"(Examples:
  cled-lab generate --model google-t5/t5-small --inputs examples/inputs.jsonl --prefix 'translate English to German: '
  cled-lab generate ... --fault encoder.block.2.layer.0.SelfAttention.v.weight:1000:30 | cled check --jsonl)");
  auto options = std::make_shared<GenerateArguments>();
  add_prompt_options(command, options->settings, options->source);
  add_search_options(command, options->settings);
  command
      .add_option("--fault", options->fault,
                  "The bit to flip: a row-major index, and 0 (lowest) to 31 (sign)")
      ->option_text("TENSOR:INDEX:BIT")
      ->group("Faults");
  command
      .add_option("--fault-field", options->source.fault_field,
                  "Where an input has a fault of its own")
      ->option_text("FIELD")
      ->group("Faults");
  add_manner_options(command, options->manner);
  return [options] { return run(*options); };
}

}  // namespace cled::cli

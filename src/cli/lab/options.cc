#include "cli/lab/options.h"

#include <fmt/format.h>

#include "cli/common/arguments.h"
#include "cli/common/console.h"
#include "lab/campaign/folder.h"

namespace cled::cli {

void add_model_option(CLI::App& command, std::string& model) {
  command
      .add_option("--model", model, "A checkpoint's folder, or its name on the Hugging Face hub")
      ->required()
      ->option_text("NAME|DIR");
}

void add_prompt_options(CLI::App& command, lab::Settings& settings, lab::InputSource& source) {
  add_model_option(command, settings.model);
  command
      .add_option("--inputs", source.files,
                  "JSON Lines with id, input and perhaps reference; - is standard input")
      ->required()
      ->option_text("FILE...");
  command.option_defaults()->group("Inputs");
  command
      .add_option("--input-field", source.input_field,
                  "Where the input is, as a name or a JSON pointer")
      ->option_text("FIELD");
  command.add_option("--reference-field", source.reference_field, "Where the reference is")
      ->option_text("FIELD");
  command.add_option("--id-field", source.id_field, "Where the id is")->option_text("FIELD");
  add_count(command, "--limit", source.limit, "Take only the first N inputs", 1, ~std::size_t{0});
  command.add_option("--prefix", settings.prefix, "Put this before each input")
      ->option_text("TEXT");
  add_count(command, "--max-input", settings.max_input,
            "Cut inputs to N tokens (default: the model's usual limit)", 1, lab::kMaxTokens);
  command.add_flag_callback(
      "--no-chat-template", [&settings] { settings.chat_template = false; },
      "Leave inputs unwrapped");
  command.option_defaults()->group("Options");
}

void add_search_options(CLI::App& command, lab::Settings& settings) {
  lab::Search& search = settings.search;
  add_count(command, "--seed", settings.seed, "Seeds the faults and the sampling (default: 0)", 0,
            ~std::size_t{0});
  command.option_defaults()->group("Search (greedy by default; names as in transformers)");
  add_count(command, "--max-new", search.max_new, "Generate at most N tokens (default: 128)", 1,
            lab::kMaxTokens);
  add_count(command, "--min-length", search.min_length,
            "Do not end before N tokens, with those the decoder starts from", 0,
            2 * lab::kMaxTokens);
  add_count(command, "--no-repeat-ngram-size", search.no_repeat_ngram_size,
            "Never repeat N tokens in a row", 0, lab::kMaxTokens);
  auto* beams =
      add_count(command, "--beams", search.beams, "Search with N beams", 1, lab::kMaxBeams);
  add_real(command, "--length-penalty", search.length_penalty,
           "Divide a beam's score by its length to this power (default: 1)", -8, 8)
      ->needs(beams);
  command.add_flag("--early-stopping", search.early_stopping, "Stop once N beams have ended")
      ->needs(beams);
  auto* temperature = add_real(command, "--temperature", search.temperature,
                               "Sample, with the same noise under every fault", 0, 100)
                          ->excludes(beams);
  add_count(command, "--top-k", search.top_k, "Sample among the N likeliest tokens", 0,
            ~std::size_t{0})
      ->needs(temperature);
  add_real(command, "--top-p", search.top_p,
           "Sample among the likeliest tokens with this total probability", 0, 1)
      ->needs(temperature);
  command.option_defaults()->group("Options");
}

void add_injection_options(CLI::App& command, lab::Settings& settings, lab::Injection& injection,
                           bool* fixed_onset) {
  command.option_defaults()->group("Faults");
  add_choice(command, "--site", injection.site, lab::kSiteNames,
             "Where the fault strikes (default: weights)");
  add_choice(command, "--fault-format", injection.storage.format, lab::kFormatNames,
             "Flip the bit in this form of the number (default: f32)");
  add_choice(
      command, "--part", injection.storage.part, lab::kPartNames,
      "In a quantised format, flip the number's own bits or its block's scale (default: value)");
  command
      .add_option_function<std::size_t>(
          "--stuck-at", [&injection](std::size_t value) { injection.stuck_at = value == 1; },
          "Hold the bit at this value, in place of flipping it")
      ->transform(whole_number(0, 1))
      ->option_text("0|1");
  auto* onset = add_count(command, "--onset", injection.onset,
                          "Generate N tokens before the fault begins", 0, lab::kMaxTokens);
  if (fixed_onset != nullptr)
    onset->each([fixed_onset](const std::string& /*text*/) { *fixed_onset = true; });
  command.add_flag("--exact", settings.exact,
                   "Run even the flips that are far too small to change a greedy answer");
  command.option_defaults()->group("Options");
}

void add_kind_options(CLI::App& command, lab::Settings& settings, lab::Selection& selection) {
  add_injection_options(command, settings, selection.injection, &selection.fixed_onset);
  add_choices(command, "--kinds", selection.kinds, lab::kMistakeNames,
              "With --site deployment, only these of")
      ->group("Faults");
}

void add_selection_options(CLI::App& command, lab::Settings& settings, lab::Selection& selection) {
  add_kind_options(command, settings, selection);
  command.option_defaults()->group("Faults");
  add_ranges(command, "--bits", selection.bits, "Only these bits, like 30,23-26; 0 is the lowest",
             31);
  add_count(command, "--bits-at-once", selection.bits_at_once,
            "Strike N bits of one number (default: 1)", 1, 32);
  add_real(command, "--bit-error-rate", selection.error_rate,
           "Make each fault flip every bit of the matrices with this chance", 1e-15,
           lab::kMaxErrorRate);
  add_choice(command, "--direction", selection.direction, lab::kDirectionNames,
             "Only flips this way");
  command
      .add_option("--tensors", selection.tensors, "Only tensors whose names match a shell pattern")
      ->delimiter(',')
      ->option_text("PATTERN,...");
  add_choices(command, "--roles", selection.roles, lab::kRoleNames, "Only these of");
  add_choice(command, "--side", selection.side, lab::kSideNames, "Only this half of the model");
  add_ranges(command, "--layers", selection.layers, "Only these layers, from 0", 9999);
  command.option_defaults()->group("Options");
}

void print_summary(const lab::Results& results, const std::string& folder) {
  const lab::Summary summary = results.summary();
  const auto file = [&](const char* name) {
    return printable((std::filesystem::path(folder) / name).string());
  };
  print(
      fmt::format("{} inputs, {} faults, {} relevant: {} outputs changed, {} harmfully.\nRecords: "
                  "{}\nFaults:  {}\n",
                  summary.healthy, summary.faults, summary.relevant, summary.changed,
                  summary.harmful, file(lab::kRecordsFile), file(lab::kFaultsFile)));
}

}  // namespace cled::cli

#include <fmt/core.h>

#include "cli/common/arguments.h"
#include "cli/common/console.h"
#include "cli/lab/commands.h"
#include "lab/campaign/inputs.h"
#include "lab/quality/quality.h"

namespace cled::cli {
namespace {

struct ScoreArguments {
  lab::InputSource source{.files = {"-"}, .input_field = "/text"};
  bool json = false;
};

int run(const ScoreArguments& options) {
  lab::Quality total;
  lab::for_each_input(options.source, [&](const lab::Input& record) {
    if (!record.reference) {
      throw Error(fmt::format(
          "{}: the record has no field {}; add it, or point --reference-field at the reference",
          record.place, options.source.reference_field));
    }
    total.add(lab::compare(record.text, *record.reference));
  });
  print(options.json
            ? fmt::format("{{\"texts\": {}, \"rouge1\": {}, \"bleu\": {}, \"exact\": {}}}\n",
                          total.texts, total.rouge1(), total.bleu(), total.exact())
            : fmt::format("{} texts: ROUGE-1 recall {:.4f}, BLEU {:.2f}, exact match {:.4f}\n",
                          total.texts, total.rouge1(), total.bleu(), total.exact()));
  return 0;
}

}  // namespace

Action define_score(CLI::App& command) {
  command.description("Give ROUGE-1, corpus BLEU and exact match of records with a reference");
  command.footer(
      "Example:\n  cled-lab generate --model google-t5/t5-small --inputs news.jsonl --prefix "
      "'summarize: ' | cled-lab score");
  auto options = std::make_shared<ScoreArguments>();
  command.add_option("files", options->source.files, "JSON Lines (default: standard input)")
      ->option_text("FILE...");
  command.add_option("--input-field", options->source.input_field, "Where the text to score is")
      ->option_text("FIELD");
  command
      .add_option("--reference-field", options->source.reference_field, "Where the reference is")
      ->option_text("FIELD");
  command.add_flag("--json", options->json, "Print JSON");
  return [options] { return run(*options); };
}

}  // namespace cled::cli

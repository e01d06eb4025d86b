#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/common/console.h"
#include "cli/lab/commands.h"
#include "cli/lab/options.h"

namespace cled::cli {
namespace {

struct TokenizeArguments {
  lab::Settings settings;
  lab::InputSource source;
};

int run(const TokenizeArguments& options) {
  const lab::Subject subject(options.settings, progress_display(), print_warning);
  lab::for_each_input(options.source, [&](const lab::Input& input) {
    print(fmt::format("{{\"id\": {}, \"token_ids\": [{}]}}\n", input.id,
                      fmt::join(subject.prompt_for(input, lab::Purpose::kAnswer).tokens, ", ")));
  });
  return 0;
}

}  // namespace

Action define_tokenize(CLI::App& command) {
  command.description("Print the token ids that the model would get for each input");
  auto options = std::make_shared<TokenizeArguments>();
  options->settings.search.max_new = 1;
  add_prompt_options(command, options->settings, options->source);
  return [options] { return run(*options); };
}

}  // namespace cled::cli

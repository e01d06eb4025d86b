#include "lab/campaign/merge.h"

#include "cli/lab/commands.h"
#include "cli/lab/options.h"

namespace cled::cli {

Action define_merge(CLI::App& command) {
  command.description("Join the shards of a campaign");
  command.footer("Example:\n  cled-lab merge part-0 part-1 part-2 --out whole");
  auto shards = std::make_shared<std::vector<std::string>>();
  auto out = std::make_shared<std::string>();
  command.add_option("shards", *shards, "The folders of all the shards")
      ->required()
      ->option_text("DIR...");
  command.add_option("--out", *out, "The whole campaign's folder")->required()->option_text("DIR");
  return [shards, out] {
    print_summary(lab::merge_shards(*shards, *out), *out);
    return 0;
  };
}

}  // namespace cled::cli

#include <fmt/format.h>

#include <iterator>

#include "cli/common/console.h"
#include "cli/guard/commands.h"
#include "cli/guard/options.h"

namespace cled::cli {
namespace {

struct FeaturesArguments {
  records::Source source;
  FeatureSet set{};
  bool json = false;
};

void append_json(std::string& out, const records::Record& record, FeatureSet set) {
  fmt::format_to(std::back_inserter(out), R"({{"id": {}, "features": {{)", record.name_as_json());
  const char* separator = "";
  for (const FeatureValue& feature :
       extract_features(record.text, set, record.prompt, record.ending)) {
    fmt::format_to(std::back_inserter(out), R"({}"{}": {})", std::exchange(separator, ", "),
                   feature.name, feature.value);
  }
  out += "}}\n";
}

void append_list(std::string& out, const records::Record& record, FeatureSet set) {
  out += printable(record.name(), 256) + '\n';
  for (const FeatureValue& feature :
       extract_features(record.text, set, record.prompt, record.ending)) {
    fmt::format_to(std::back_inserter(out), "  {:<26} {:.4f}\n", feature.name, feature.value);
  }
}

int run(const FeaturesArguments& options) {
  int status = 0;
  records::stream<std::string>(
      options.source,
      [&](const records::Record& record, std::string& out) {
        (options.json ? append_json : append_list)(out, record, options.set);
      },
      print,
      [&](const std::string& message) {
        print_error(message);
        status = kExitError;
      });
  return status;
}

}  // namespace

Action define_features(CLI::App& command) {
  command.description("Print the features of each text");
  command.footer(R"(Examples:
  echo "The cat sat on the mat." | cled features
  cled features answers.jsonl --set paper --json)");
  auto options = std::make_shared<FeaturesArguments>();
  add_source_options(command, options->source);
  add_feature_set_option(command, options->set);
  command.add_flag("--json", options->json, "Print one JSON object a text");
  return [options] { return run(*options); };
}

}  // namespace cled::cli

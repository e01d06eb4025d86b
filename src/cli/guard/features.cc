#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "base/names.h"
#include "cli/common/console.h"
#include "cli/guard/commands.h"
#include "cli/guard/options.h"
#include "cli/guard/reporting.h"
#include "features/paper/features.h"
#include "features/signals.h"

namespace cled::cli {
namespace {

struct FeaturesArguments {
  logs::Source source;
  FeatureSet set{};
  bool json = false;
  bool list = false;
};

void append_json(std::string& out, const records::Record& record, FeatureSet set) {
  fmt::format_to(std::back_inserter(out), R"({{"id": {}{}, "features": {{)", record.name_as_json(),
                 origin_as_json(record));
  const char* separator = "";
  for (const FeatureValue& feature :
       extract_features(record.text, set, record.prompt, record.ending, record.channel)) {
    fmt::format_to(std::back_inserter(out), R"({}"{}": {})", std::exchange(separator, ", "),
                   feature.name, feature.value);
  }
  out += "}}\n";
}

void append_list(std::string& out, const records::Record& record, FeatureSet set) {
  out += label_of(record) + '\n';
  for (const FeatureValue& feature :
       extract_features(record.text, set, record.prompt, record.ending, record.channel)) {
    fmt::format_to(std::back_inserter(out), "  {:<26} {:.4f}\n", feature.name, feature.value);
  }
}

// As the reference page has them, or one JSON object for each value that a text gets.
std::string feature_list(FeatureSet set, bool json) {
  std::string list = json ? "" : "| Feature | Unit | Form | Meaning |\n| --- | --- | --- | --- |\n";
  const auto add = [&](std::string_view name, std::string_view unit, std::string_view form,
                       std::string_view meaning) {
    list += json ? fmt::format(R"({{"name": "{}", "unit": "{}", "form": "{}", "meaning": {}}})",
                               name, unit, form, records::json_string(meaning))
                 : fmt::format("| `{}` | {} | {} | {} |", name, unit, form, meaning);
    list += '\n';
  };
  for (const features::paper::Feature& feature : features::paper::kFeatures)
    add(feature.name, "paper", "whole text", feature.meaning);
  if (set == FeatureSet::kPaper) return list;

  namespace table = features::table;
  const auto add_window = [&](std::string_view name, const table::Feature& feature) {
    add(name, name_in(table::kUnitNames, feature.unit), name_in(table::kFormNames, feature.form),
        feature.meaning);
  };
  if (json) {
    for (const features::Signal& signal : features::all_signals())
      add_window(signal.name, *signal.feature);
    return list;
  }
  auto by_unit = table::kFeatures;
  std::ranges::stable_sort(by_unit, {}, &table::Feature::unit);
  for (const table::Feature& feature : by_unit) add_window(feature.name, feature);
  return list;
}

int run(const FeaturesArguments& options) {
  if (options.list) {
    print(feature_list(options.set, options.json));
    return 0;
  }
  int status = 0;
  logs::stream<std::string>(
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
  cled features answers.jsonl --set paper --json
  cled features --list)");
  auto options = std::make_shared<FeaturesArguments>();
  add_source_options(command, options->source);
  add_feature_set_option(command, options->set);
  command.add_flag("--json", options->json, "Print one JSON object a text");
  command.add_flag("--list", options->list, "Print each feature's name and meaning instead")
      ->excludes("files");
  return [options] { return run(*options); };
}

}  // namespace cled::cli

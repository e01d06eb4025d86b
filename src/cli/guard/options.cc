#include "cli/guard/options.h"

#include <fmt/core.h>

#include "base/percent.h"
#include "detector/builtin.h"
#include "detector/file.h"

namespace cled::cli {

void add_source_options(CLI::App& command, records::Source& source) {
  command
      .add_option(
          "files", source.files,
          "*.jsonl and *.jsonl.gz hold records; any other file, or standard input (-), is one text")
      ->option_text("FILE...");
  auto* lines = command.add_flag_callback(
      "--lines", [&source] { source.layout = records::Layout::kLines; },
      "Other files hold one text a line");
  command
      .add_flag_callback(
          "--jsonl", [&source] { source.layout = records::Layout::kRecords; },
          "Other files hold records")
      ->excludes(lines);
  const auto add_field = [&command](const std::string& part, std::string& pointer) {
    command
        .add_option(fmt::format("--{}-field", part), pointer,
                    fmt::format("JSON pointer to a record's {} (default: {})", part, pointer))
        ->option_text("POINTER");
  };
  add_field("text", source.fields.text);
  add_field("prompt", source.fields.prompt);
  add_field("id", source.fields.id);
  add_field("tokens", source.fields.tokens);
  add_field("finish-reason", source.fields.finish_reason);
}

void add_detector_option(CLI::App& command, std::string& name_or_file) {
  name_or_file = "default";
  command.add_option("--detector", name_or_file, "default, paper, or a detector file")
      ->option_text("NAME|FILE");
}

void add_sensitivity_options(CLI::App& command, Sensitivity& sensitivity) {
  auto* budget = command
                     .add_option_function<std::string>(
                         "--budget",
                         [&sensitivity](const std::string& text) {
                           sensitivity = Budget{parse_share(text, "--budget")};
                         },
                         "Share of healthy texts that may be flagged (default: 0.5%)")
                     ->option_text("PERCENT");
  command
      .add_option_function<std::string>(
          "--threshold",
          [&sensitivity](const std::string& text) {
            sensitivity = Threshold{parse_number(text, "--threshold", "0.7")};
          },
          "Instead of a budget: flag scores from this one up")
      ->option_text("SCORE")
      ->excludes(budget);
}

void add_feature_set_option(CLI::App& command, FeatureSet& set) {
  set = FeatureSet::kAll;
  command
      .add_option_function<std::string>(
          "--set",
          [&set](const std::string& name) {
            set = name == "paper" ? FeatureSet::kPaper : FeatureSet::kAll;
          },
          "The paper's 16 features, or all (default)")
      ->check(CLI::IsMember({"paper", "all"}))
      ->option_text("paper|all");
}

std::shared_ptr<const detail::DetectorModel> open_detector(const std::string& name_or_file) {
  if (auto builtin = detail::builtin_model(name_or_file)) return builtin;
  try {
    return std::make_shared<const detail::DetectorModel>(detail::read_detector(name_or_file));
  } catch (const DetectorFileError& error) {
    if (error.cause() != DetectorFileError::Cause::kUnreadable) throw;
    throw Error(fmt::format("{} (the built-in detectors are default and paper)", error.what()));
  }
}

}  // namespace cled::cli

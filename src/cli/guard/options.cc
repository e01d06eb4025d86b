#include "cli/guard/options.h"

#include <fmt/core.h>

#include <charconv>

#include "detector/builtin.h"
#include "detector/file.h"

namespace cled::cli {
namespace {

double parse_number(std::string_view text, std::string_view option, std::string_view example) {
  double value = 0;
  const auto result = std::from_chars(text.data(), text.data() + text.size(), value);
  if (result.ec != std::errc() || result.ptr != text.data() + text.size()) {
    throw Error(
        fmt::format("{}: \"{}\" is not a number; write one like {}", option, text, example));
  }
  return value;
}

Budget parse_budget(std::string_view text) {
  constexpr double kLargestBareShare = 0.2;
  if (text.ends_with('%'))
    return {parse_number(text.substr(0, text.size() - 1), "--budget", "0.5%") / 100};
  const double share = parse_number(text, "--budget", "0.5%");
  // A forgotten sign would re-run a hundred times too many answers.
  if (share > kLargestBareShare) {
    throw Error(
        fmt::format("--budget: {0} could be a share or a percentage; write it like {0}%", text));
  }
  return {share};
}

}  // namespace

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
  auto* budget =
      command
          .add_option_function<std::string>(
              "--budget",
              [&sensitivity](const std::string& text) { sensitivity = parse_budget(text); },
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

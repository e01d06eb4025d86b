#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/App.hpp>
#include <set>
#include <string>
#include <vector>

#include "base/names.h"

// Options by the type of their value.
namespace cled::cli {

CLI::Option* add_count(CLI::App& command, const std::string& name, std::size_t& value,
                       const std::string& help, std::size_t least, std::size_t most);

CLI::Option* add_real(CLI::App& command, const std::string& name, double& value,
                      const std::string& help, double least, double most);

// Like 30,23-26. The result is sorted, so that another spelling resumes the same campaign.
CLI::Option* add_ranges(CLI::App& command, const std::string& name,
                        std::vector<std::size_t>& values, const std::string& help,
                        std::size_t most);

template <typename Enum, typename Names>
Enum named(const std::string& option, const Names& names, const std::string& text) {
  const auto value = value_in<Enum>(names, text);
  if (!value)
    throw CLI::ValidationError(
        option, fmt::format("\"{}\" is not one of {}", text, fmt::join(names, ", ")));
  return *value;
}

template <typename Enum, typename Names>
CLI::Option* add_choice(CLI::App& command, const std::string& name, Enum& value, const Names& names,
                        const std::string& help) {
  const auto set = [&value, &names, name](const std::string& text) {
    value = named<Enum>(name, names, text);
  };
  return command.add_option_function<std::string>(name, set, help)
      ->option_text(fmt::format("{}", fmt::join(names, "|")));
}

// Of several, separated by commas. The result is sorted, like that of add_ranges().
template <typename Enum, typename Names>
CLI::Option* add_choices(CLI::App& command, const std::string& name, std::vector<Enum>& values,
                         const Names& names, const std::string& help) {
  const auto set = [&values, &names, name](const std::vector<std::string>& texts) {
    std::set<Enum> chosen;
    for (const std::string& text : texts) chosen.insert(named<Enum>(name, names, text));
    values.assign(chosen.begin(), chosen.end());
  };
  return command
      .add_option_function<std::vector<std::string>>(
          name, set, fmt::format("{} {}", help, fmt::join(names, ", ")))
      ->delimiter(',')
      ->option_text("LIST");
}

}  // namespace cled::cli

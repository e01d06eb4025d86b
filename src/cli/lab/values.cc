#include "cli/lab/values.h"

#include <charconv>
#include <set>

#include "cli/common/arguments.h"

namespace cled::cli {

CLI::Option* add_count(CLI::App& command, const std::string& name, std::size_t& value,
                       const std::string& help, std::size_t least, std::size_t most) {
  return command.add_option(name, value, help)
      ->transform(whole_number(least, most))
      ->option_text("N");
}

CLI::Option* add_real(CLI::App& command, const std::string& name, double& value,
                      const std::string& help, double least, double most) {
  const auto set = [&value, name, least, most](const std::string& text) {
    const auto result = std::from_chars(text.data(), text.data() + text.size(), value);
    if (result.ec != std::errc() || result.ptr != text.data() + text.size() ||
        !(value >= least && value <= most)) {
      throw CLI::ValidationError(
          name, fmt::format("\"{}\" is not a number from {} to {}", text, least, most));
    }
  };
  return command.add_option_function<std::string>(name, set, help)->option_text("X");
}

CLI::Option* add_ranges(CLI::App& command, const std::string& name,
                        std::vector<std::size_t>& values, const std::string& help,
                        std::size_t most) {
  using Texts = std::vector<std::string>;
  const auto set = [&values, name, most](const Texts& parts) {
    std::set<std::size_t> all;
    for (const std::string& part : parts) {
      std::array<std::string, 2> ends = {part.substr(0, part.find('-')),
                                         part.substr(part.find('-') + 1)};
      if (!whole_number(0, most)(ends[0]).empty() || !whole_number(0, most)(ends[1]).empty()) {
        throw CLI::ValidationError(
            name, fmt::format("\"{}\" is no number or range within 0-{}", part, most));
      }
      const auto [first, last] = std::minmax({std::stoul(ends[0]), std::stoul(ends[1])});
      for (std::size_t value = first; value <= last; ++value) all.insert(value);
    }
    values.assign(all.begin(), all.end());
  };
  return command.add_option_function<Texts>(name, set, help)->delimiter(',')->option_text("LIST");
}

}  // namespace cled::cli

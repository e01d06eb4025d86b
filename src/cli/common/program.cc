#include "cli/common/program.h"

#include <fmt/core.h>
#include <tbb/global_control.h>
#include <tbb/task_arena.h>

#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <charconv>
#include <map>

#include "cli/common/arguments.h"
#include "cli/common/console.h"

namespace cled::cli {

int run_commands(const char* program, const char* description,
                 std::initializer_list<Command> commands, int argc, char** argv) noexcept {
  return run_program(program, [&] {
    CLI::App app(description, program);
    app.set_version_flag("--version", fmt::format("{} {}", program, CLED_VERSION));
    app.require_subcommand(0, 1);
    int threads = 0;
    std::map<const CLI::App*, Action> actions;
    for (const Command& command : commands) {
      CLI::App* parser = app.add_subcommand(command.name);
      actions[parser] = command.define(*parser);
      parser
          ->add_option("--threads", threads,
                       "Threads to use (default: all cores); changes no result")
          ->transform(whole_number(1, 1024))
          ->option_text("N");
    }

    try {
      app.parse(argc, argv);
    } catch (const CLI::Success& request) {
      return app.exit(request);
    } catch (const CLI::ParseError& error) {
      const auto chosen = app.get_subcommands();
      std::string problem = error.what();
      // Those after the first are most likely its values.
      std::vector<std::string> extras = app.remaining(true);
      std::erase(extras, "--");
      if (!extras.empty()) {
        const char* is_no = extras.front().starts_with('-') ? "there is no flag"
                            : chosen.empty()                ? "there is no command"
                                                            : "a flag must come before";
        problem = fmt::format("{} \"{}\"", is_no, extras.front());
      }
      throw Error(fmt::format("{}; see `{} {}--help`", problem, program,
                              chosen.empty() ? "" : chosen.front()->get_name() + ' '));
    }
    if (app.get_subcommands().empty()) {
      std::fputs(app.help().c_str(), stderr);
      return kExitError;
    }

    const Action& action = actions.at(app.get_subcommands().front());
    if (threads == 0) return action();
    const tbb::global_control limit(tbb::global_control::max_allowed_parallelism, threads);
    return tbb::task_arena(threads).execute(action);
  });
}

CLI::Validator whole_number(std::uint64_t least, std::uint64_t most) {
  const auto check = [least, most](std::string& text) {
    std::uint64_t value = 0;
    const auto result = std::from_chars(text.data(), text.data() + text.size(), value);
    if (result.ec != std::errc() || result.ptr != text.data() + text.size() || value < least ||
        value > most) {
      return fmt::format("\"{}\" is not a whole number from {} to {}", text, least, most);
    }
    text = std::to_string(value);
    return std::string();
  };
  return {check, ""};
}

}  // namespace cled::cli

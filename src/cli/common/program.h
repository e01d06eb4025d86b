#pragma once

#include <functional>
#include <initializer_list>

namespace CLI {
class App;
}

namespace cled::cli {

// Runs a parsed command and returns the exit status.
using Action = std::function<int()>;

// Declares a command's description and options on its own parser.
struct Command {
  const char* name;
  Action (*define)(CLI::App& command);
};

// Parses the arguments and runs one of the commands, each of which also takes --threads.
int run_commands(const char* program, const char* description,
                 std::initializer_list<Command> commands, int argc, char** argv) noexcept;

}  // namespace cled::cli

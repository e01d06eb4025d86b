#pragma once

#include <CLI/App.hpp>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <string>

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

// Accepts plain decimal numbers in this range; CLI11 alone would read 010 as 8 and wrap -1.
CLI::Validator whole_number(std::uint64_t least, std::uint64_t most = ~std::uint64_t{0});

}  // namespace cled::cli

#pragma once

#include <cstddef>
#include <functional>
#include <limits>
#include <string>
#include <string_view>

#include "base/progress.h"
#include "cled/error.h"

// All that the programs write to a terminal goes through here.
namespace cled::cli {

inline constexpr int kExitError = 2;

// Runs the program's body. An exception becomes a message and kExitError.
int run_program(std::string_view name, const std::function<int()>& body) noexcept;

// One line that is safe to show: control characters, direction overrides and invalid bytes are
// escaped, and a text of more than `max_characters` ends in an ellipsis.
std::string printable(std::string_view text,
                      std::size_t max_characters = std::numeric_limits<std::size_t>::max());

// To standard output, at once. Throws Error if it cannot be written.
void print(std::string_view text);

// One line to standard error, made printable.
void print_note(std::string_view message);
void print_warning(std::string_view message);
void print_error(std::string_view message);

bool output_is_terminal();
// True on a terminal, unless NO_COLOR is set.
bool output_has_colour();

// Shows progress and time left on standard error once work has taken a second: in place on a
// terminal, and as an occasional line elsewhere.
Progress progress_display();

// "45 s", "12 min", "3.5 h".
std::string duration_text(double seconds);

}  // namespace cled::cli

#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "wire/question.h"

// Whether an answer has the form that its request calls for.
namespace cled::judge {

using namespace wire;

inline constexpr std::string_view kLeakedCall = "leaked_call";

inline bool is_blank(std::string_view text) {
  return text.find_first_not_of(" \t\r\n") == std::string_view::npos;
}

// The kind of flag that a finished tool call deserves, or nothing. `arguments` is empty for a call
// that has none, or whose arguments are not meant to be JSON.
std::string_view fault_of_call(const Question& question, std::string_view name,
                               std::string_view arguments);

// Where the first call begins that the server's parser missed, of those that end after `from`.
std::optional<std::size_t> find_call_syntax(const Question& question, std::string_view content,
                                            std::size_t from);

std::string without_markup(std::string_view content);

bool is_json_answer(std::string_view content);

}  // namespace cled::judge

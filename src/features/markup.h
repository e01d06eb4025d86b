#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

// What chat templates, reasoning parsers and tool parsers should have taken out of an answer.
namespace cled::features {

enum class MarkupKind : std::uint8_t { kSpecialToken, kReasoning, kCall, kTurn };

struct Markup {
  MarkupKind kind;
  std::size_t start;
  std::size_t end;
};

// The table only grows. A detector file says how many rows it was trained with, and their digest.
std::size_t markup_table_rows();
std::uint64_t markup_table_digest(std::size_t rows);

// The longest of the first `rows` rows that `history` ends in.
std::optional<Markup> markup_at_end(std::string_view history, std::size_t rows);

// The first that ends after byte `from`, whether or not it is quoted: a row of the table, or a
// token such as <|name|>.
std::optional<Markup> find_markup(std::string_view text, std::size_t from = 0,
                                  std::size_t rows = markup_table_rows());

}  // namespace cled::features

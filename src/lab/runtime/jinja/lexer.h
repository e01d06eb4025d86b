#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cled::lab::jinja {

struct Lexeme {
  enum class Type { kWord, kNumber, kString, kSign };

  Type type;
  std::string text;  // Of a string, without its quotes and escapes.
};

struct Tag {
  enum class Type { kText, kOutput, kStatement };

  Type type;
  std::size_t line;
  std::string text{};
  std::vector<Lexeme> lexemes{};
};

// With trim_blocks and lstrip_blocks, as transformers sets them, and without comments. Throws
// Error.
std::vector<Tag> split_into_tags(std::string_view source);

}  // namespace cled::lab::jinja

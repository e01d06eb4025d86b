#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "lab/runtime/checkpoint/json_file.h"
#include "lab/runtime/token.h"

namespace cled::lab {

// The vocabulary of a byte-pair tokeniser, and the order in which it joins pieces.
class Merges {
 public:
  // From tokenizer.json, or from the folder's vocab.json and merges.txt. Both throw Error.
  explicit Merges(const JsonFile& description);
  explicit Merges(const std::filesystem::path& folder);

  [[nodiscard]] std::optional<Token> id_of(const std::string& spelling) const;
  // Empty for an id that it does not know.
  [[nodiscard]] std::string_view spelling_of(Token token) const;

  // Joins the pieces of one word as far as they go, and appends them to `tokens`.
  void join(const Tokens& pieces, Tokens& tokens) const;

 private:
  struct Merge {
    std::size_t rank;
    Token result;
  };

  bool add_merge(const std::string& left, const std::string& right);
  bool add_merge(std::string_view both);

  std::unordered_map<std::string, Token> ids_;
  std::unordered_map<Token, std::string> spellings_;
  std::unordered_map<std::uint64_t, Merge> merges_;
};

}  // namespace cled::lab

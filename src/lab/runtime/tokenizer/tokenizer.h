#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "lab/runtime/tokenizer/chat_template.h"
#include "lab/runtime/tokenizer/codec.h"

namespace cled::lab {

// A checkpoint's tokeniser, as transformers' AutoTokenizer runs it. Threads may share one.
class Tokenizer {
 public:
  // Throws Error.
  Tokenizer(const std::filesystem::path& folder, bool use_chat_template);

  // With the special tokens or the chat template around it. To fit `max_tokens` the text loses its
  // end, and what follows the text stays. Throws Error if that leaves no room for text.
  [[nodiscard]] Tokens encode(std::string_view text, std::size_t max_tokens) const;

  // Without special tokens; always valid UTF-8.
  [[nodiscard]] std::string decode(const Tokens& tokens) const;

 private:
  void read_added_tokens(const TokenizerFiles& files);
  [[nodiscard]] Token id_of(std::string_view added_token, const TokenizerFiles& files) const;
  [[nodiscard]] const AddedToken* longest_added_token(std::string_view text) const;
  void append(std::string_view text, Tokens& tokens) const;

  std::unique_ptr<Codec> codec_;
  std::map<Token, AddedToken> added_;
  std::string added_initials_;
  Tokens opening_;
  Tokens closing_;
  ChatTemplate chat_;
  bool tidies_spaces_ = false;
};

}  // namespace cled::lab

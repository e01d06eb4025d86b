#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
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

  struct Encoded {
    Tokens tokens;
    bool cut = false;
  };

  // With the special tokens or the chat template around it. To fit `max_tokens` the text loses its
  // end, and what follows the text stays. Throws Error if that leaves no room for text.
  [[nodiscard]] Encoded encode(std::string_view text, std::size_t max_tokens) const;

  // As much of the text as encode() keeps, in another family's template.
  [[nodiscard]] Tokens encode_as(ChatFamily family, std::string_view text,
                                 std::size_t max_tokens) const;

  // Null if encode() applies none.
  [[nodiscard]] const ChatTemplate* chat_template() const { return chat_ ? &*chat_ : nullptr; }

  // Without special tokens; always valid UTF-8.
  [[nodiscard]] std::string decode(const Tokens& tokens) const;
  // Of one token, special or not. They may be a part of a character.
  [[nodiscard]] std::string bytes_of(Token token) const;

 private:
  // All that goes around a text.
  struct Frame {
    ChatTemplate chat;
    Tokens opening;
    Tokens head;  // The opening and chat.before.
    Tokens tail;  // chat.after and the closing.

    [[nodiscard]] std::size_t size() const { return head.size() + tail.size(); }
  };

  [[nodiscard]] Frame frame_of(const ChatTemplate* chat) const;
  [[nodiscard]] Encoded encode_in(const Frame& frame, std::string_view text,
                                  std::size_t max_tokens) const;
  void read_added_tokens(const TokenizerFiles& files);
  [[nodiscard]] Token id_of(std::string_view added_token, const TokenizerFiles& files) const;
  [[nodiscard]] const AddedToken* longest_added_token(std::string_view text) const;
  void append(std::string_view text, bool opens, Tokens& tokens) const;

  std::unique_ptr<Codec> codec_;
  std::map<Token, AddedToken> added_;
  std::string added_initials_;
  Tokens opening_;  // A chat template brings its own.
  Tokens closing_;
  std::optional<ChatTemplate> chat_;
  Frame frame_;
  bool tidies_spaces_ = false;
};

}  // namespace cled::lab

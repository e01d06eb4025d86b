#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "lab/runtime/tokenizer/codec.h"

namespace cled::lab {

enum class ChatFamily { kNone, kChatMl, kLlama3, kMistral, kGemma, kAlpaca };
inline constexpr std::array<std::string_view, 6> kChatFamilyNames = {"none",    "chatml", "llama3",
                                                                     "mistral", "gemma",  "alpaca"};

// What a chat template puts around one user message.
struct ChatTemplate {
  std::string before;
  std::string after;
  bool trims = false;  // The message loses the white space at its ends.

  // The plainest form of a family's template.
  static ChatTemplate of(ChatFamily family);
  [[nodiscard]] bool is_of(ChatFamily family) const;
};

// Empty if the model has none. Throws Error for one that cannot be run.
std::optional<ChatTemplate> read_chat_template(const TokenizerFiles& files);

}  // namespace cled::lab

#pragma once

#include <optional>
#include <string>

#include "lab/runtime/tokenizer/codec.h"

namespace cled::lab {

// What a chat template puts around one user message.
struct ChatTemplate {
  std::string before;
  std::string after;
};

// Empty if the model has none. Templates are Jinja programs; ChatML, with or without a default
// system message, is recognised by its text, and any other throws Error.
std::optional<ChatTemplate> read_chat_template(const TokenizerFiles& files);

}  // namespace cled::lab

#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "records/json_document.h"

namespace cled::proxy {

using records::Json;

// What the guard needs of a request, in any wire format.
struct Question {
  std::string model;
  bool streamed = false;
  std::vector<std::string> prompts{1};  // A completion may have several.
  std::size_t latest_turn_at = 0;       // In the first prompt, if that is a conversation.
  std::size_t choices_per_prompt = 1;
  bool echoes = false;  // Each answer begins with its prompt.
  // The model also saw pictures, tokens or turns that the server keeps.
  bool prompt_is_partial = false;
  bool may_be_blank = false;  // A stop sequence or a tiny limit can leave nothing.
  bool has_effects = false;   // Running it twice would do something twice.
  bool wants_no_answer = false;
  std::string opening;    // Up to the user's first words: the same in every turn.
  std::string last_turn;  // The user's.
  std::string continues;  // The id of a stored response.
  std::string cache_salt;

  // Reads the fields that the formats have in common.
  explicit Question(Json request);

  // `content` is a string or a list of parts.
  void add_turn(std::string_view role, Json content);
  void add_messages(Json messages);
  void limit_answer(Json stop_sequences, Json max_tokens);

  [[nodiscard]] std::size_t choices() const { return prompts.size() * choices_per_prompt; }
  // The detector's context: the latest turns, or nothing rather than something misleading.
  [[nodiscard]] std::string_view prompt_of(std::size_t choice) const;
};

}  // namespace cled::proxy

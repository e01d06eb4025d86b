#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "records/json_document.h"

namespace cled::wire {

using records::Json;

// What the guard needs of a request, in any wire format. The request must outlive it.
struct Question {
  std::string model;
  bool streamed = false;
  std::vector<std::string> prompts{1};  // A completion may have several.
  std::size_t latest_turn_at = 0;       // In the first prompt, if that is a conversation.
  std::size_t choices_per_prompt = 1;
  bool echoes = false;  // Each answer begins with its prompt, if the server obeys.
  // The model also saw pictures, tokens or turns that the server keeps.
  bool prompt_is_partial = false;
  bool ends_in_a_draft = false;  // The last turn is the assistant's.
  bool answers_a_tool = false;   // It is a tool's result.
  bool may_be_blank = false;     // The prompt may be complete as it stands.
  std::size_t longest_stop = 0;  // The bytes of its longest stop sequence.
  bool hides_reasoning = false;
  bool may_be_stored = false;  // Under the id that the reply names.
  bool has_effects = false;    // Running it twice would do something twice.
  bool wants_no_answer = false;
  bool wants_usage = false;  // In a stream of a format where that is optional.
  bool wants_json = false;
  bool has_grammar = false;  // Which a continuation would begin afresh.
  bool greedy = false;
  std::optional<std::size_t> max_tokens;
  std::map<std::string_view, Json> tools;  // The schema of each one's arguments, by its name.
  bool has_unnamed_tools = false;          // So a call may name any.
  bool forbids_calls = false;
  std::string opening;       // Up to the user's first words: the same in every turn.
  std::string last_turn;     // The user's.
  std::string continues;     // The id of a stored response.
  std::string conversation;  // The id of a stored one.
  std::string cache_salt;

  // Reads the fields that the formats have in common. `settings` holds those of sampling.
  Question(Json request, Json settings);

  // `content` is a string or a list of parts.
  void add_turn(std::string_view role, Json content);
  void add_messages(Json messages);
  // A string, token ids, or a list of either.
  void set_prompts(Json prompt);
  void add_tool(Json name, Json schema);
  // From an object whose "type" may name JSON.
  void set_answer_format(Json format);

  [[nodiscard]] std::size_t choices() const { return prompts.size() * choices_per_prompt; }
  [[nodiscard]] bool offers_tools() const {
    return (!tools.empty() || has_unnamed_tools) && !forbids_calls;
  }
  [[nodiscard]] std::string_view whole_prompt_of(std::size_t choice) const;
  // The detector's context: the latest turns, or nothing rather than something misleading.
  [[nodiscard]] std::string_view prompt_of(std::size_t choice) const;
};

// The settings that bound an answer's tokens, in all formats. Of several, servers obey the last.
inline constexpr std::string_view kTokenLimits[] = {
    "max_tokens", "max_completion_tokens", "max_output_tokens", "n_predict", "num_predict"};

}  // namespace cled::wire

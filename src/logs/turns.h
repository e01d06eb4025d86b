#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include "wire/event.h"
#include "wire/question.h"

// One message of a conversation, in the dialect of any API, framework or data set.
namespace cled::logs {

using records::Json;

// The first that is neither missing, null nor empty.
Json first_of(Json object, std::initializer_list<std::string_view> names);
// A string's content, or any other value as JSON.
std::string as_text(Json value);

bool is_turn(Json value);
// The reasoning or a call of the Responses API, which names no speaker.
bool is_response_item(Json item);
// "assistant", "user" or "tool", however the dialect says that.
std::string_view role_of(Json turn);

// In OpenAI's words.
std::string finish_reason_of(Json choice);
void read_turn(Json turn, wire::Event& event, std::size_t choice = 0);
// A list of words, reasoning and calls.
bool are_parts(Json parts);
void read_parts(Json parts, wire::Event& event, std::size_t choice = 0);

void add_to_prompt(Json turn, wire::Question& question);
// Whether a chat server would take it as it stands.
bool is_chat_turn(Json turn);

}  // namespace cled::logs

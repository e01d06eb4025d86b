#pragma once

#include "logs/answers.h"
#include "wire/format.h"

// The requests and replies within logs. The proxy's readers do the reading; these find which one
// fits, since a log has no route to tell by.
namespace cled::logs {

// Whether it is a message of a conversation, in any dialect.
bool is_turn(Json value);
// Whether it has an error that a server or a client has logged.
bool has_error(Json value);
// Null unless it is a whole reply.
const wire::Format* format_of(Json reply);

// `request` is a request's body, its messages, a prompt, or nothing. Unless it is a body,
// `settings` may hold the limit on tokens and the like.
const wire::Question& question_of(Json request, Answers& answers, Json settings = {});
// Null unless it is a request's body.
const wire::Format* format_of_request(Json request);
// The body that any other request stands for. It has no messages if they cannot be told.
std::string chat_request_of(const records::Provenance& asked);
void add_to_prompt(Json turn, wire::Question& question);

// From a reply, the assistant's messages, or their parts. False if it is none of those.
bool read_output(Json output, wire::Event& event);
// As read_output, and fills in what a reply says of its origin.
bool add_output(const wire::Question& question, Json output, Origin origin, Answers& answers,
                const wire::Usage& usage = {});
void add_plain_output(const wire::Question& question, std::string_view text, Origin origin,
                      Answers& answers, const wire::Usage& usage = {});

// Each turn of the assistant, with those before it as its prompt.
void add_conversation(Json row, Json turns, Answers& answers);

// What a row of any layout may say of its answers.
Json time_of_row(Json row);
Json replica_of_row(Json row, Answers& answers);

// The first that is neither missing, null nor empty.
Json first_of(Json object, std::initializer_list<std::string_view> names);

}  // namespace cled::logs

#pragma once

#include "logs/answers.h"
#include "logs/outputs.h"

// What the layouts share: a request, and the output that answers it.
namespace cled::logs {

// `request` is a request's body, its messages, a prompt, or nothing. Unless it is a body,
// `settings` may hold the limit on tokens, the tools and the like. The reply helps to tell the API.
wire::Question& question_of(Json request, Answers& answers, Json settings = {}, Json reply = {});
// Null unless it is a request's body.
const wire::Format* format_of_request(Json request);
// The body that any other request stands for. It has no messages if they cannot be told.
std::string chat_request_of(const records::Provenance& asked);

// As read_output, and fills in what a reply says of its origin.
bool add_output(const wire::Question& question, Json output, Origin origin, Answers& answers,
                const wire::Usage& usage = {});
void add_plain_output(const wire::Question& question, std::string_view text, Origin origin,
                      Answers& answers, const wire::Usage& usage = {});
// Either of those: JSON that is no reply is the model's own.
void add_any_output(const wire::Question& question, Json output, const Origin& origin,
                    Answers& answers, const wire::Usage& usage = {});

// Each turn of the assistant, with those before it as its prompt. `last_choice` may say how the
// last one ended.
void add_conversation(Json row, Json turns, Answers& answers, Json last_choice = {});

// What a row of any layout may say of its answers.
Json time_of_row(Json row);
Json replica_of_row(Json row, Answers& answers);

}  // namespace cled::logs

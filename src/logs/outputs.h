#pragma once

#include "logs/turns.h"
#include "wire/format.h"

// What a model gave, as logs keep it. A log has no route to tell the API by, so these go by shape.
namespace cled::logs {

// Whether it has an error that a server or a client has logged.
bool has_error(Json value);

// Null unless it is a whole reply that the proxy reads.
const wire::Format* format_of(Json reply);
bool is_gemini_reply(Json reply);

// From a reply, the assistant's messages, or a wrapper of those. False if it is none of them.
bool read_output(Json output, wire::Event& event);

}  // namespace cled::logs

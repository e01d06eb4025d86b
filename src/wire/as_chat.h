#pragma once

#include <optional>
#include <string>

#include "wire/format.h"

namespace cled::wire {

// The same request for a streamed chat completion, the one API in which every server can continue
// an answer. Empty if it holds something that chat has no word for.
std::optional<std::string> as_chat_request(const Format& format, Json request);

}  // namespace cled::wire

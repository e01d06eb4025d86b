#pragma once

#include <string_view>

namespace cled::serving {

// Whether a healthy model could well give this answer to many prompts: a label, data, a refusal,
// a greeting, a request for more, or words that the prompt dictates.
bool is_stock_reply(std::string_view answer, std::string_view prompt);

}  // namespace cled::serving

#pragma once

#include <string>

#include "lab/campaign/subject.h"

namespace cled::lab {

// The members "request" and "response" of a run, as JSON without the braces, in the form that
// vLLM's chat route has when it is asked for token ids and log-probabilities.
std::string reply_members(const Subject& subject, const Input& input, const Trial& trial,
                          const Effect& effect, const Output& output);

}  // namespace cled::lab

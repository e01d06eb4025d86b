#pragma once

#include <string>
#include <vector>

#include "backends/backend.h"

// A model's turn as each API's server writes it, and as its client reads it.
namespace cled::simulation {

using namespace serving;
using Pieces = std::vector<std::string>;

struct Turn {
  Pieces reasoning;
  Pieces content;
  std::string arguments;  // Of a call to the tool "weather".
  bool is_cut = false;    // By the limit on tokens.
};

// A word with the space before it.
Pieces tokens_of(std::string_view text);
std::string joined(const Pieces& pieces);

// `id` names the reply, and `extra` goes into each choice of OpenAI's chat and completions.
Pieces stream_of(const Format& format, const Turn& turn, std::size_t id, std::string_view extra);
std::string whole_of(const Format& format, const Turn& turn, std::size_t id,
                     std::string_view extra);
std::string error_event_of(const Format& format);

struct Received {
  std::string reasoning;
  std::string content;
  std::string arguments;
  bool has_ended = false;
  bool has_error = false;
  std::string verdict;  // cled's own member of the last event.
  std::string malformation;
};

Received received_in(const Format& format, std::string_view body, bool streamed);

}  // namespace cled::simulation

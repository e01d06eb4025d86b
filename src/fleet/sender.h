#pragma once

#include <cstdint>
#include <string>

#include "backends/backend.h"
#include "calls/head.h"

namespace cled::serving {

// Who sent a request, as far as cled can tell. The numbers are hashes, and none is 0. They serve
// fairness and statistics; access goes by the credentials themselves.
struct Sender {
  Sender() = default;
  // `address` is that of the connection.
  Sender(const Head& head, std::string_view address, Json request, const Question& question);

  std::string credentials;
  std::string key;
  std::string system_prompt;  // Its two ends, if it is long.
  std::uint64_t owner = 1;    // The credentials, or else the address.
  std::uint64_t client = 1;   // That, and how the system prompt begins.
  // What a conversation's first turn shares with the second, and what the later ones all share.
  std::uint64_t opening = 1;
  std::uint64_t conversation = 1;
  std::uint64_t topic = 1;  // The conversation; or the latest turn, where that cannot be told.
  bool is_first_turn = true;
};

// A template may stand before the part that differs, or after it.
std::string both_ends(std::string_view text);

}  // namespace cled::serving

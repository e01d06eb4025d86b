#pragma once

#include <optional>
#include <vector>

#include "judge/reading.h"
#include "proxy/policy/continuation.h"
#include "proxy/policy/settings.h"

namespace cled::proxy {

using namespace judge;

// What can still be done about a reply that went wrong, given what the client has of it.
class Repair {
 public:
  // `reading` is null if an error came in place of a reply, and `flag` if there was only an error.
  Repair(const Format& format, const Question& question, const Reading* reading, const Flag* flag,
         Backend first_backend);

  [[nodiscard]] bool is_possible_at(Backend backend) const { return !joins_at(backend).empty(); }
  // To try in turn while the server refuses them.
  [[nodiscard]] std::vector<Way> ways_at(Backend backend, const Draft& request) const;
  [[nodiscard]] const Shown& shown() const { return shown_; }
  // Whether the events were not one token each, so that a server had better count.
  [[nodiscard]] bool tokens_in_doubt() const { return progress_.tokens_in_doubt; }
  [[nodiscard]] bool is_for_a_loop() const { return loops_; }

 private:
  [[nodiscard]] std::vector<std::optional<Join>> joins_at(Backend backend) const;

  const Question& question_;
  Progress progress_;
  Shown shown_;
  bool sealed_ = false;  // Nothing may be added to what the client has.
  bool wants_calls_ = false;
  bool periodic_ = false;
  bool loops_ = false;
};

// Whether any repair could follow so many bytes of content.
bool may_repair_after(std::size_t content_bytes, const Question& question, bool can_continue);

// Gives a loop another seed, and if the operator allows it another temperature. Returns whether it
// changed anything.
bool vary_sampling(Draft& request, Backend backend, const Settings& settings);

}  // namespace cled::proxy

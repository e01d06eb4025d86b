#pragma once

#include <optional>

#include "guard/attempt.h"

namespace cled::serving {

// What can still be done about a reply that went wrong, given what the client has of it.
class Repair {
 public:
  // `flag` is null if the reply has only broken off. The context must outlive it.
  Repair(const Context& context, const Attempt& wrong, const judge::Flag* flag);

  // Empty if there is no way at this upstream.
  [[nodiscard]] std::optional<Plan> plan_at(const ReplicaPtr& upstream) const;
  // Whether a fresh run could begin with the text that the client has.
  [[nodiscard]] bool may_repeat() const;

 private:
  const Context& context_;
  Plan plan_;
  ReplicaPtr looped_at_;
  bool has_shown_ = false;
  bool sealed_ = false;  // Nothing may be added to what the client has.
  bool wants_calls_ = false;
  bool periodic_ = false;
};

// The flag for which a repair could still spare the client something, or null.
const judge::Flag* alarm_of(const Attempt& attempt);

// Whether any repair could follow what the client has of this reply.
bool may_be_repaired(const Context& context, const Attempt& attempt);

}  // namespace cled::serving

#pragma once

#include <string>

#include "cled/error.h"

namespace cled::proxy {

// The message completes "the upstream failed: ".
class CallFailed : public Error {
 public:
  enum class Cause { kUnreachable, kTimeout, kBroken, kShutdown, kNoDescriptors };

  CallFailed(Cause why, const std::string& message) : Error(message), cause(why) {}

  Cause cause;
};

}  // namespace cled::proxy

#pragma once

#include <stdexcept>
#include <string>

#include "cled/export.h"

namespace cled {

// What cled throws. The message names the thing, the problem and the cure.
class CLED_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A detector file was refused.
class CLED_API DetectorFileError : public Error {
 public:
  enum class Cause {
    kUnreadable,  // Missing, a folder, or not permitted.
    kForeign,     // Not a detector file.
    kDamaged,     // Cut short or altered.
    kTooNew,      // Written by a later release.
    kMismatched,  // Written by a build with other tables, and would score otherwise here.
  };

  DetectorFileError(Cause cause, const std::string& message) : Error(message), cause_(cause) {}

  [[nodiscard]] Cause cause() const noexcept { return cause_; }

 private:
  Cause cause_;
};

}  // namespace cled

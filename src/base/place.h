#pragma once

#include <string>

#include "cled/error.h"

namespace cled {

// Returns work(), and puts `place` before the message of any Error that it throws.
template <typename Work>
auto at_place(const std::string& place, Work work) {
  try {
    return work();
  } catch (const Error& error) {
    throw Error(place + ": " + error.what());
  }
}

}  // namespace cled

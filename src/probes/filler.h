#pragma once

#include <cstddef>
#include <string>

#include "base/random.h"

namespace cled::serving {

// Plain English notes of about this size, which no cache holds and which do not repeat.
std::string filler(Random& chance, std::size_t bytes);

}  // namespace cled::serving

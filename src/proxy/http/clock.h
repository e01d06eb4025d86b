#pragma once

#include <chrono>

namespace cled::proxy {

using Clock = std::chrono::steady_clock;

}  // namespace cled::proxy

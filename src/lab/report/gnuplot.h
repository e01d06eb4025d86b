#pragma once

#include <string>
#include <string_view>

namespace cled::lab::report {

// What gnuplot prints for the script. A script can run commands, so it must hold no user's text.
// Throws Error.
std::string run_gnuplot(std::string_view script);

}  // namespace cled::lab::report

#pragma once

#include <CLI/App.hpp>
#include <cstdint>

namespace cled::cli {

// Accepts plain decimal numbers in this range; CLI11 alone would read 010 as 8 and wrap -1.
CLI::Validator whole_number(std::uint64_t least, std::uint64_t most = ~std::uint64_t{0});

}  // namespace cled::cli

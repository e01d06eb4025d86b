#pragma once

#include <array>
#include <string_view>

namespace cled::lab::study {

// The first five are those of the paper's Tables II and III, which has no rules for them.
enum class Kind { kFixed, kRandom, kGrammar, kRepeated, kEmpty, kReworded };
inline constexpr std::array<std::string_view, 6> kKindNames = {"fixed",    "random", "grammar",
                                                               "repeated", "empty",  "reworded"};

struct Evidence {
  std::string_view text;
  std::string_view healthy_text;
  std::string_view input;
  bool harmful = true;
  bool given_for_another_input = false;
};

// Of an output that a fault changed. The rules work on bytes, so they hold in any script.
Kind kind_of(const Evidence& evidence);

}  // namespace cled::lab::study

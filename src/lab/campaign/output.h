#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "lab/faults/flip.h"
#include "lab/quality/quality.h"

namespace cled::lab {

inline constexpr float kHarmfulRegret = 5;

// One generation.
struct Output {
  std::size_t input = 0;   // Its place among a campaign's inputs.
  std::string input_id{};  // As JSON.
  std::string text{};
  std::size_t tokens = 0;
  bool cut = false;
  bool changed = false;
  float regret = 0;
  bool harmful = false;
  Quality quality{};    // Of no text if the input has no reference.
  std::string reply{};  // The members of reply_members(), if the settings ask for them.
};

bool is_blank(std::string_view text);

// Whether it has a regret of kHarmfulRegret, or is blank where the healthy model answers.
bool is_harmful(const Output& output, bool healthy_is_blank);

// The members of its record, as JSON without the braces. `fault` is null for a healthy run.
std::string record_members(const std::string& id_json, const Output& output, const Fault* fault);

// The same with its request and response in place of its text, as a line of a server's log.
std::string reply_line(const std::string& id_json, const Output& output, const Fault* fault);

}  // namespace cled::lab

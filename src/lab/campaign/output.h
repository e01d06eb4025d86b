#pragma once

#include <cstddef>
#include <optional>
#include <string>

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
  Quality quality{};  // Of no text if the input has no reference.

  [[nodiscard]] bool harmful() const { return regret >= kHarmfulRegret; }
};

// The members of its record, as JSON without the braces. `fault` is null for a healthy run.
std::string record_members(const std::string& id_json, const Output& output, const Fault* fault);

}  // namespace cled::lab

#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "lab/campaign/subject.h"

namespace cled::lab {

// For one input. An empty one stands for a healthy run.
using FaultsToRun = std::vector<std::optional<Fault>>;

struct Generation {
  const Input& input;
  const Fault* fault;  // Null for a healthy run, whose trial has no patch.
  const Trial& trial;
  const Effect& effect;
  const Output& output;
};

// Generates for each input under each of its faults, in batches, and calls visit() in that order.
// Throws Error.
void generate_each(const Subject& subject, const InputSource& source,
                   const std::function<FaultsToRun(const Input&)>& faults_for,
                   const std::function<void(const Generation&)>& visit);

}  // namespace cled::lab

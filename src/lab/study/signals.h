#pragma once

#include <span>
#include <vector>

#include "lab/faults/retrace.h"
#include "lab/study/experiments.h"
#include "verify/evidence.h"

// What detectors other than the text's can see of a generation.
namespace cled::lab::study {

struct Signals {
  std::size_t prompt_tokens = 0;
  std::vector<Extremes> layers;        // Of the faulty run, and last of its logits.
  std::vector<verify::Scored> tokens;  // By the healthy model, with what was served.
};

struct Pairing {
  std::size_t input;
  const Fault* fault;  // Null for a healthy run.
};

// Generates each again. What it finds is kept among the study's campaigns, and not done twice.
// Throws Error.
std::vector<Signals> signals_of(const Subject& subject, const Experiments& experiments,
                                std::span<const Pairing> runs, const Progress& progress);

// In processor time, as shares of a generation in a batch.
struct Costs {
  double scoring;   // A prefill of the prompt and the answer.
  double scanning;  // Finding the extremes of every layer's output.
};
Costs measure_costs(const Subject& subject, const Experiments& experiments);

}  // namespace cled::lab::study

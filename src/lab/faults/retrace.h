#pragma once

#include <cmath>
#include <span>
#include <vector>

#include "lab/faults/trials.h"

// Going over a finished answer again, to see what the model computed on the way.
namespace cled::lab {

// The least and the greatest number of a layer's output. Both are NaN if one is not finite.
struct Extremes {
  float least = HUGE_VALF;
  float greatest = -HUGE_VALF;

  void add(std::span<const float> values);
  void add(const Extremes& other);
};

struct Retrace {
  const Trial* trial;
  const Tokens* answer;
  // If set, it gets those of each stage of the encoder and of the decoder.
  std::vector<Extremes>* layers = nullptr;
};

// One prefill of each answer, under its trial's patch. The logits are those that generating gave,
// bit for bit.
void retrace(const Model& model, std::span<const Retrace> runs, const VisitLogits& visit);

// What a trial's user gets.
const Answer& delivered(const Trial& trial, const Effect& effect);

// For each delivered token, the log-probability that the faulty model gave it, before the sampler's
// settings. If `layers` is set, it is filled as Retrace says, and ends with the logits' extremes.
std::vector<float> served_logprobs(const Model& model, const Trial& trial, const Effect& effect,
                                   std::vector<Extremes>* layers = nullptr);

}  // namespace cled::lab

#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "lab/campaign/schedule.h"
#include "lab/study/design.h"

// The faults of each experiment. A larger size only appends to a list, so a study can grow.
namespace cled::lab::study {

// Of every sign and exponent bit, and a quarter as many of each fraction bit.
std::vector<Fault> faults_by_bit(const Deployment& deployment, std::size_t trials,
                                 std::uint64_t seed);

// 0 to 1: half as many for each top exponent bit that is 0 in any weight.
std::vector<Fault> faults_that_raise(const Deployment& deployment, std::size_t trials,
                                     std::uint64_t seed);

// The top exponent bit from 0 to 1: a twelfth as many for each role in each layer.
std::vector<Fault> faults_by_place(const Deployment& deployment, std::size_t trials,
                                   std::uint64_t seed);

// Beyond the paper. In 24 trials: one for each bit of the weights in every format, of the
// activations and of the cache, and eight for each kind of mistake that the deployment can have.
std::vector<Fault> faults_by_site(const Deployment& deployment, std::size_t trials,
                                  std::uint64_t seed);

// One for each of a few ways in which several bits flip at once, or one sticks.
std::vector<Fault> faults_by_damage(const Deployment& deployment, std::size_t trials,
                                    std::uint64_t seed);

// A quarter as many draws of bit errors, in all matrices, for each of four rates in three formats.
std::vector<Fault> faults_by_rate(const Deployment& deployment, std::size_t trials,
                                  std::uint64_t seed);

// The relevant faults, each once and then again wherever the schedule gives one only inputs that it
// has not met.
std::vector<Fault> faults_in_turn(std::span<const Fault> relevant, const Schedule& schedule);

}  // namespace cled::lab::study
